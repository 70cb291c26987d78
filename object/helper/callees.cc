#include "object/helper/callees.h"

#include <algorithm>
#include <set>

#include "object/helper/relocations.h"

namespace perfd {
namespace {

constexpr int kMaxCalleeDepth = 4;
constexpr size_t kMaxCalleeInstructions = 500;

bool IsKnownNeverToReturn(std::string_view symbol) {
  // clang-format off
  constexpr std::string_view kNames[] = {
      "abort", "exit", "_exit", "_Exit", "quick_exit", "pthread_exit", "thrd_exit", "err", "errx",
      "verr", "verrx", "longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", "__assert_fail",
      "__assert_perror_fail", "__stack_chk_fail", "__chk_fail", "__cxa_throw", "__cxa_rethrow",
      "__cxa_bad_cast", "__cxa_bad_typeid", "_Unwind_Resume", "_ZSt9terminatev"};
  // clang-format on
  return std::ranges::count(kNames, symbol) > 0 ||
         (symbol.starts_with("_ZSt") && symbol.find("__throw_") != symbol.npos);
}

}  // namespace

Callees::Returns Callees::Of(const CodeStep& call, int depth) {
  const uint64_t key = call.target != 0 ? call.target : call.accesses;
  if (key == 0) return Returns::kUnseen;
  if (const auto known = known_.find(key); known != known_.end()) return known->second;
  if (depth > kMaxCalleeDepth) return Returns::kYes;
  const Returns returns = Judge(call, depth);
  return known_[key] = returns;
}

Callees::Returns Callees::Judge(const CodeStep& call, int depth) {
  const std::string_view imported = call.target != 0
                                        ? PltTarget(binary_.elf(), call.target)
                                        : SymbolRelocatedAt(binary_.elf(), call.accesses);
  if (IsKnownNeverToReturn(imported)) return Returns::kNever;
  if (call.target == 0 || !imported.empty()) return Returns::kUnseen;
  return Search(call.target, depth);
}

Callees::Returns Callees::Search(uint64_t entry, int depth) {
  std::set<uint64_t> seen;
  for (std::vector<uint64_t> pending{entry}; !pending.empty();) {
    const uint64_t address = pending.back();
    pending.pop_back();
    if (!seen.insert(address).second) continue;
    const std::optional<CodeStep> step = DecodeStep(binary_.elf(), address, {});
    if (!step) return Returns::kUnseen;
    if (step->kind == CodeStep::Kind::kReturn || seen.size() > kMaxCalleeInstructions) {
      return Returns::kYes;
    }
    const bool calls =
        step->kind == CodeStep::Kind::kCall || step->kind == CodeStep::Kind::kIndirectJump;
    if (calls && Of(*step, depth + 1) == Returns::kNever) continue;
    if (step->kind == CodeStep::Kind::kIndirectJump) return Returns::kYes;
    if (step->kind == CodeStep::Kind::kJump) pending.push_back(step->target);
    if (step->FallsThrough()) pending.push_back(step->next);
  }
  return Returns::kNever;
}

}  // namespace perfd
