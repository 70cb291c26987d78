// Split DWARF: the program keeps a skeleton of each unit, and the rest is in a .dwo file or in a
// package of them, a .dwp.
//
// libdw 0.188 knows no packages, cannot read zstd, and opens .dwo files itself, with no hook. So we
// find a unit's sections, and main.cc replaces the calls by which libdw would open its file.
#pragma once

#include <elfutils/libdw.h>

#include <array>
#include <optional>

#include <absl/container/flat_hash_map.h>

#include "object/helper/file_source.h"

namespace perfd {

// What libdw gets from `open`, while a unit is on offer.
inline constexpr int kOfferedUnitFd = INT32_MAX;
bool IsUnitOffered();
// A new handle of a file that holds only that unit.
Elf* BeginOfferedUnit();

class SplitUnits {
 public:
  // One unit's bytes in each of the sections that names and ranges need.
  using Sections = std::array<std::string_view, 5>;

  // `files` must outlive it, and it must outlive the Dwarf of the skeletons.
  explicit SplitUnits(const FileSource& files) : files_(files) {}

  // The rest of the unit. An error says what is missing.
  absl::StatusOr<Dwarf_Die> Of(Dwarf_Die skeleton);

 private:
  struct Package {
    ElfFile* file;
    std::string_view index;
  };

  std::optional<Sections> FindInPackages(uint64_t id);
  std::optional<Sections> FindInOwnFile(uint64_t id, const std::string& path);

  const FileSource& files_;
  std::vector<std::unique_ptr<ElfFile>> open_;
  std::vector<Package> packages_;
  bool searched_for_packages_ = false;
  absl::flat_hash_map<const Dwarf_CU*, absl::StatusOr<Dwarf_Die>> known_;
};

}  // namespace perfd
