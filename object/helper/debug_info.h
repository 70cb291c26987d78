// Functions, inlined calls and lines from DWARF, through libdw. Only the units and functions that
// are asked about are read.
#pragma once

#include <elfutils/libdw.h>

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "object/helper/die_names.h"
#include "object/helper/split_units.h"

namespace perfd {

class DebugInfo {
 public:
  // `file` and `files` must outlive it.
  static absl::StatusOr<std::unique_ptr<DebugInfo>> Open(ElfFile& file, const FileSource& files);

  // Outermost first; none if no unit covers the address.
  std::vector<SourceFrame> Frames(uint64_t address);

  // The next address at which Frames may give something else.
  uint64_t SameUntil(uint64_t address);
  bool Covers(uint64_t address) const { return InSorted(units_.inner, address) != nullptr; }

  bool IsFortran(uint64_t address);

  // Whether the source has a function of this symbol's name, with a body: in the unit that holds
  // the address, or in any. The latter gives nothing if there are too many units to read.
  bool UnitDefines(uint64_t address, std::string_view symbol);
  std::optional<bool> AnyUnitDefines(std::string_view symbol);

  // The first thing that was found missing, and its remedy.
  const std::string& problem() const { return problem_; }

 private:
  using Symbols = absl::flat_hash_set<std::string_view>;
  struct Scope;
  struct Range {
    uint64_t begin;
    uint64_t end;
    Scope* scope;
  };
  // A unit, a function or an inlined call.
  struct Scope {
    Dwarf_Die die{};
    enum class Read : uint8_t { kNothing, kOutline, kAll } read = Read::kNothing;
    // In a unit: the lines below this address are mixed with those of discarded functions.
    uint64_t discarded_end = 0;
    std::vector<Range> inner;
  };

  explicit DebugInfo(const FileSource& files) : files_(files), split_units_(files) {}
  void AttachSupplement(ElfFile& file);
  void AddDefinitions(Dwarf_Die unit, Symbols& symbols);
  void AddRanges(Dwarf_Die die, Scope& outer);
  void AddFunctions(Dwarf_Die parent, Scope& unit, int depth);
  void AddInlinedCalls(Dwarf_Die parent, Scope& function, int depth);
  Dwarf_Die ContentsOf(Dwarf_Die unit);
  Scope* FunctionAt(Scope& unit, uint64_t address);
  Scope* InlinedCallAt(Scope& function, uint64_t address);
  static Scope* InSorted(const std::vector<Range>& ranges, uint64_t address);

  const FileSource& files_;
  SplitUnits split_units_;
  std::unique_ptr<ElfFile> supplement_file_;
  Owned<Dwarf, dwarf_end> supplement_;
  Owned<Dwarf, dwarf_end> dwarf_;
  Scope units_;
  std::deque<Scope> scopes_;
  std::vector<Dwarf_Die> unit_dies_;
  absl::flat_hash_map<const Scope*, Symbols> defined_by_unit_;
  std::optional<Symbols> defined_;
  DieNames names_;
  std::string problem_;
};

}  // namespace perfd
