// Functions, inlined calls and lines from DWARF, through libdw. Only the units and functions that
// are asked about are read.
#pragma once

#include <elfutils/libdw.h>

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "object/helper/die_names.h"
#include "object/helper/elf_file.h"
#include "object/protocol/requests.h"

namespace perfd {

// Asks the client for a file. An invalid descriptor means that there are no more candidates.
using FileSource = std::function<UniqueFd(const FileQuery&)>;

// What libdw gets when it opens a path: the .dwo that it was about to load, from the client.
int OpenForLibdw(const char* path);

class DebugInfo {
 public:
  // `file` and `files` must outlive it.
  static absl::StatusOr<std::unique_ptr<DebugInfo>> Open(ElfFile& file, const FileSource& files);

  // Outermost first; none if no unit covers the address.
  std::vector<SourceFrame> Frames(uint64_t address);

  // The first thing that was found missing, and its remedy.
  const std::string& problem() const { return problem_; }

 private:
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

  explicit DebugInfo(const FileSource& files) : files_(files) {}
  void AttachSupplement();
  void AddRanges(Dwarf_Die die, Scope& outer);
  void AddFunctions(Dwarf_Die parent, Scope& unit, int depth);
  void AddInlinedCalls(Dwarf_Die parent, Scope& function, int depth);
  Dwarf_Die ContentsOf(Scope& unit);
  Scope* FunctionAt(Scope& unit, uint64_t address);
  Scope* InlinedCallAt(Scope& function, uint64_t address);
  static Scope* InSorted(const std::vector<Range>& ranges, uint64_t address);

  const FileSource& files_;
  std::unique_ptr<ElfFile> supplement_file_;
  Owned<Dwarf, dwarf_end> supplement_;
  Owned<Dwarf, dwarf_end> dwarf_;
  Scope units_;
  std::deque<Scope> scopes_;
  DieNames names_;
  std::string problem_;
};

}  // namespace perfd
