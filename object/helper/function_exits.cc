#include <algorithm>
#include <set>

#include "object/helper/instruction_set.h"
#include "object/helper/probe_sites.h"
#include "object/helper/tabulate_rules.h"

namespace perfd {
namespace {

// These probes also trap the other callers of that code, and older kernels are slow to remove each.
constexpr size_t kMostFollowedExits = 32;
constexpr size_t kMostCallSites = 32;

struct Extent {
  uint64_t begin = 0;
  uint64_t end = 0;
  bool Holds(uint64_t address) const { return address >= begin && address < end; }
};

std::optional<Extent> ExtentAround(Binary& binary, uint64_t address) {
  if (const SymbolTable::Symbol* symbol = binary.symbols().Find(address, 0)) {
    return Extent{symbol->address, symbol->address + symbol->size_bytes};
  }
  const std::optional<FrameEntry> entry = binary.eh_frame().Find(address);
  if (!entry || !PltTarget(binary.elf(), address).empty()) return std::nullopt;
  return Extent{entry->begin, entry->end};
}

std::optional<std::vector<Branch>> BranchesOf(const ElfFile& file, Extent extent) {
  const std::string_view code = file.BytesAt(extent.begin);
  if (code.size() < extent.end - extent.begin) return std::nullopt;
  return BranchesIn(code.substr(0, extent.end - extent.begin), extent.begin);
}

// A jump from within a frame is no tail call, but one such as an interpreter's dispatch.
bool HasFrameAt(Binary& binary, uint64_t offset) {
  const RuleBlock block = TabulateRules(binary, offset / RuleBlock::kBytes);
  const auto after =
      std::ranges::upper_bound(block.rows, offset % RuleBlock::kBytes, {}, &RuleBlock::Row::begin);
  const UnwindRule& rule = block.rules[std::prev(after)->rule];
  return rule.kind == UnwindRule::Kind::kPlain &&
         (rule.cfa_register != kStackPointer || rule.cfa_offset != kPushedByCallBytes);
}

class ExitFinder {
 public:
  ExitFinder(Binary& binary, uint64_t entry, ProbedFunction& function)
      : binary_(binary), entry_(entry), function_(function) {}

  // Adds the exits of the function or part around the address. False if it cannot be read.
  bool Follow(uint64_t address) {
    const std::optional<Extent> extent = ExtentAround(binary_, address);
    if (!extent) return false;
    if (followed_.contains(extent->begin)) return true;
    if (std::max(followed_.size(), function_.returns.size()) >= kMostFollowedExits) return false;
    const auto branches = BranchesOf(binary_.elf(), *extent);
    if (!branches) return false;
    followed_.insert(extent->begin);
    for (const Branch& branch : *branches) Add(branch, *extent);
    return true;
  }

  void AddCallSites() {
    for (const Elf64_Phdr& segment : binary_.elf().segments()) {
      const std::string_view code = IsCode(segment) ? binary_.elf().BytesAt(segment.p_vaddr) : "";
      for (const uint64_t call : PossibleCallsOf(entry_, code, segment.p_vaddr)) {
        if (function_.returned_to.size() < kMostCallSites && IsCallThatReturns(call)) {
          function_.returned_to.push_back(OffsetOf(call + kInstructionSet.direct_call_bytes));
        }
      }
    }
  }

 private:
  uint64_t OffsetOf(uint64_t address) const { return binary_.elf().OffsetOf(address).value_or(0); }

  void Add(const Branch& branch, Extent extent) {
    const uint64_t offset = OffsetOf(branch.address);
    if (branch.kind == Branch::Kind::kReturn) function_.returns.push_back(offset);
    if (branch.kind == Branch::Kind::kIndirectJump && !HasFrameAt(binary_, offset)) {
      function_.jumps_away.push_back(offset);
    }
    if (branch.kind != Branch::Kind::kJump) return;
    function_.loops |= branch.target == entry_;
    if (extent.Holds(branch.target) || Follow(branch.target)) return;
    // A probe on a conditional jump cannot tell whether it is taken, but one on its target can.
    function_.jumps_away.push_back(branch.conditional ? OffsetOf(branch.target) : offset);
  }

  bool IsCallThatReturns(uint64_t address) {
    const std::optional<Extent> extent = ExtentAround(binary_, address);
    if (!extent || !extent->Holds(address + kInstructionSet.direct_call_bytes)) return false;
    const auto branches = BranchesOf(binary_.elf(), *extent);
    return branches && std::ranges::count(*branches, address, &Branch::address) > 0;
  }

  Binary& binary_;
  const uint64_t entry_;
  ProbedFunction& function_;
  std::set<uint64_t> followed_;
};

}  // namespace

void FindExits(Binary& binary, uint64_t address, const std::vector<uint64_t>& cold_parts,
               ProbedFunction& function) {
  ExitFinder finder(binary, address, function);
  if (!finder.Follow(address)) {
    function.refusal = "its end is unknown, or not all of it is instructions";
    return;
  }
  for (const uint64_t part : cold_parts) finder.Follow(part);
  std::erase(function.jumps_away, 0);
  if (!function.jumps_away.empty()) finder.AddCallSites();
}

}  // namespace perfd
