#include <algorithm>

#include "object/helper/probe_sites.h"
#include "object/helper/reachable_code.h"
#include "object/helper/tabulate_rules.h"

namespace perfd {
namespace {

// These probes also trap the other callers of that code, and older kernels are slow to remove each.
constexpr size_t kMostFollowedExits = 32;
constexpr size_t kMostCallSites = 32;

// A jump from within a frame is no tail call, but one such as an interpreter's dispatch.
bool HasFrameAt(Binary& binary, uint64_t offset) {
  const RuleBlock block = TabulateRules(binary, offset / RuleBlock::kBytes);
  const auto after =
      std::ranges::upper_bound(block.rows, offset % RuleBlock::kBytes, {}, &RuleBlock::Row::begin);
  const UnwindRule& rule = block.rules[std::prev(after)->rule];
  return rule.kind == UnwindRule::Kind::kPlain &&
         (rule.cfa_register != kStackPointer || rule.cfa_offset != kPushedByCallBytes);
}

void AddExit(Binary& binary, const ReachableCode::Exit& exit, ProbedFunction& function) {
  // A probe on a conditional jump cannot tell whether it is taken, but one on its target can.
  const std::optional<uint64_t> offset =
      binary.elf().OffsetOf(exit.conditional ? exit.target : exit.address);
  if (!offset) return;
  if (exit.kind == CodeStep::Kind::kReturn) {
    function.returns.push_back(*offset);
  } else if (exit.kind == CodeStep::Kind::kJump || !HasFrameAt(binary, *offset)) {
    function.jumps_away.push_back(*offset);
  }
}

// The file offsets of the instructions that follow direct calls of the function.
std::vector<uint64_t> PlacesReturnedTo(Binary& binary, Callees& callees, uint64_t entry,
                                       std::span<const uint64_t> data) {
  const ElfFile& file = binary.elf();
  std::vector<uint64_t> places;
  std::optional<ReachableCode> caller;
  uint64_t caller_entry = 0;
  for (const Elf64_Phdr& segment : file.segments()) {
    const std::string_view code = IsCode(segment) ? file.BytesAt(segment.p_vaddr) : "";
    for (const uint64_t call : PossibleCallsOf(entry, code, segment.p_vaddr)) {
      const std::optional<Extent> extent = ExtentAround(binary, call);
      if (!extent || places.size() >= kMostCallSites) continue;
      if (!caller || caller_entry != extent->begin) {
        caller_entry = extent->begin;
        caller.emplace(binary, callees, ReachableCode::Plan{.entry = caller_entry, .data = data});
      }
      const uint64_t next = call + kInstructionSet.direct_call_bytes;
      if (!caller->doubt() && caller->Reaches(call) && caller->Reaches(next)) {
        places.push_back(next - segment.p_vaddr + segment.p_offset);
      }
    }
  }
  return places;
}

}  // namespace

void FindExits(Binary& binary, uint64_t address, const std::vector<uint64_t>& cold_parts,
               std::span<const uint64_t> data, ProbedFunction& function) {
  Callees callees(binary);
  ReachableCode::Plan plan{address, cold_parts, kMostFollowedExits, data};
  const uint64_t own_part = ExtentAround(binary, address).value_or(Extent{address}).begin;
  std::optional<ReachableCode> code(std::in_place, binary, callees, plan);
  // A doubt about a function that this one jumps to only keeps the probes out of that.
  while (const std::optional<ReachableCode::Doubt> doubt = code->doubt()) {
    if (doubt->part == own_part || std::ranges::count(cold_parts, doubt->part) > 0) {
      function.refusal = std::string(doubt->reason) + "; name a function that calls it";
      return;
    }
    plan.avoided.insert(doubt->part);
    if (plan.avoided.size() >= kMostFollowedExits) plan.most_followed = 0;
    code.emplace(binary, callees, plan);
  }
  function.loops = code->jumps_to_entry();
  for (const ReachableCode::Exit& exit : code->exits()) AddExit(binary, exit, function);
  if (!function.jumps_away.empty())
    function.returned_to = PlacesReturnedTo(binary, callees, address, data);
}

}  // namespace perfd
