// InferRule, CallMayEndAt and SplitsThreads of object/helper/instruction_set.h.
#include <limits>

#include "object/helper/aarch64/stack_effect.h"
#include "object/helper/binary.h"
#include "object/helper/instruction_set.h"

namespace perfd {
namespace {

using InferredKind = UnwindRule::Kind;
using Slots = std::array<std::optional<StackPlace>, kCalleeSaved.size()>;

constexpr int64_t kMaxFrameBytes = 1 << 30;
constexpr uint64_t kMaxStartBytes = 256;  // of the code at a file's entry point

// mov x8, #NUMBER, or the same with w8.
bool NamesSystemCall(a64::Instruction instruction, uint32_t number) {
  return instruction.Is(0x7fffffff, 0x52800008 | number << 5);
}

// The restorer that a signal handler returns to: rt_sigreturn, and nothing else.
bool IsInSignalReturn(const ElfFile& file, uint64_t address) {
  constexpr uint32_t kSignalReturn = 139;
  for (uint64_t at = address - 2 * a64::kBytes; at <= address; at += a64::kBytes) {
    if (NamesSystemCall(a64::At(file, at), kSignalReturn) &&
        a64::At(file, at + a64::kBytes).word == a64::kSystemCall) {
      return true;
    }
  }
  return false;
}

// A call of clone or clone3 whose result is at once tested for zero. vfork's is not: its child goes
// on in the same frames.
bool ClonesAt(const ElfFile& file, uint64_t address) {
  constexpr uint32_t kClone = 220, kClone3 = 435, kCompareWithZero = 0xf100001f;
  constexpr uint64_t kReachBytes = 32;
  const a64::Instruction next = a64::At(file, address + a64::kBytes);
  if (a64::At(file, address).word != a64::kSystemCall ||
      (next.word != kCompareWithZero && !next.Is(0xfe00001f, 0xb4000000))) {
    return false;
  }
  for (uint64_t at = address - kReachBytes; at < address; at += a64::kBytes) {
    const a64::Instruction before = a64::At(file, at);
    if (NamesSystemCall(before, kClone) || NamesSystemCall(before, kClone3)) return true;
  }
  return false;
}

bool FollowsClone(const ElfFile& file, uint64_t address, uint64_t instructions) {
  for (uint64_t back = 1; back <= instructions; ++back) {
    if (ClonesAt(file, address - back * a64::kBytes)) return true;
  }
  return false;
}

std::optional<UnwindRule> InferredRule(StackPlace cfa, uint8_t cfa_register, int64_t cfa_offset,
                                       const Slots& slots) {
  if (cfa_offset < 0 || cfa_offset > kMaxFrameBytes || cfa_offset % 8 != 0) return std::nullopt;
  UnwindRule rule{static_cast<int32_t>(cfa_offset), InferredKind::kInferred, cfa_register};
  for (size_t i = 0; i < slots.size(); ++i) {
    const StackPlace slot = slots[i].value_or(cfa);
    const int64_t words = (cfa.offset - slot.offset) / 8;
    if (slot.base == cfa.base && words > 0 && words <= std::numeric_limits<SavedSlot>::max()) {
      rule.saved[i] = words;
    }
  }
  if (slots[kLinkSlot] && rule.saved[kLinkSlot] == 0) return std::nullopt;
  return rule;
}

// Stubs and tail calls jump through x16 or x17. Any other jump may be a switch statement's.
bool Leaves(a64::Instruction instruction) {
  if (instruction.IsReturn()) return instruction.ReturnsThrough() == kLinkRegister;
  return instruction.IsIndirectJump() && instruction.operand() / 2 == 8;
}

// What must be on the stack now, for the code to get from here to a return. A path that runs past
// a call which never returns, into another function, has no return address to go back to.
std::optional<UnwindRule> RuleFromReturn(const ElfFile& file, uint64_t address, bool after_call) {
  using Holds = SavedRegister::Holds;
  CodePath start{.address = address};
  if (after_call) start.saved[kLinkSlot].holds = Holds::kUnknown;
  std::optional<UnwindRule> rule;
  WalkCode(file, start, [&](const CodePath& path, a64::Instruction next) {
    if (!Leaves(next) || !path.sp || path.saved[kLinkSlot].holds == Holds::kUnknown) return false;
    Slots slots;
    for (size_t i = 0; i < slots.size(); ++i) {
      if (path.saved[i].holds == Holds::kWordOfStack) slots[i] = path.saved[i].loaded_from;
    }
    rule = InferredRule(*path.sp, path.sp->base, path.sp->offset, slots);
    return rule.has_value();
  });
  return rule;
}

std::optional<CodePath> PathBetween(const ElfFile& file, uint64_t from, uint64_t to) {
  std::optional<CodePath> found;
  WalkCode(file, {.address = from}, [&](const CodePath& path, a64::Instruction) {
    if (path.address == to) found = path;
    return found.has_value();
  });
  return found;
}

// For code that never returns: what it has put on the stack since it started.
std::optional<UnwindRule> RuleFromStart(Binary& binary, uint64_t address) {
  const SymbolTable::Symbol* symbol = binary.symbols().Find(address, 0);
  if (symbol == nullptr) return std::nullopt;
  const std::optional<CodePath> path = PathBetween(binary.elf(), symbol->address, address);
  if (!path || !path->sp || path->sp->base != kStackPointer) return std::nullopt;
  Slots slots;
  for (size_t i = 0; i < slots.size(); ++i) slots[i] = path->saved[i].stored_at;
  return InferredRule({}, kStackPointer, -path->sp->offset, slots);
}

}  // namespace

bool CallMayEndAt(const ElfFile& file, uint64_t address) {
  return file.BytesAt(address - a64::kBytes).empty() ||
         a64::At(file, address - a64::kBytes).IsCall();
}

bool SplitsThreads(const ElfFile& file, uint64_t begin, uint64_t end) {
  for (uint64_t at = begin; at < end; at += a64::kBytes) {
    if (ClonesAt(file, at)) return true;
  }
  return false;
}

UnwindRule InferRule(Binary& binary, uint64_t address, bool after_call) {
  const ElfFile& file = binary.elf();
  const uint64_t instruction = after_call ? address - a64::kBytes : address & -a64::kBytes;
  if (IsInSignalReturn(file, address)) return {.kind = InferredKind::kSignal};
  if (after_call && !CallMayEndAt(file, address)) return {.kind = InferredKind::kFiberStart};
  if (instruction - file.entry_point() < kMaxStartBytes &&
      PathBetween(file, file.entry_point(), instruction) && !binary.eh_frame().Find(instruction) &&
      !RuleFromReturn(file, address, after_call)) {
    return {.kind = InferredKind::kRoot};
  }
  if (after_call && FollowsClone(file, address, 6)) return {.kind = InferredKind::kRoot};  // musl's
  std::optional<UnwindRule> rule = RuleFromReturn(file, address, after_call);
  if (!rule) rule = RuleFromStart(binary, instruction);
  if (rule && !after_call && FollowsClone(file, address, 2)) rule->kind = InferredKind::kAfterClone;
  return rule.value_or(UnwindRule{});
}

}  // namespace perfd
