#include <algorithm>
#include <cstring>

#include "daemon/runtime/hotspot/stepper.h"

namespace perfd::hotspot {
namespace {

bool StartsWith(const CodeFact& code, std::initializer_list<uint8_t> bytes) {
  return std::equal(bytes.begin(), bytes.end(), code.instructions.begin() + CodeFact::kBytesBefore);
}

// At `pop rbp`, `mov rbp, rsp`, or the `sub rsp` that makes the frame: only rbp is on the stack.
bool HasOnlySavedFramePointer(const CodeFact& code) {
  const auto makes_frame = [&](uint32_t bytes) {
    return bytes + 16 == code.frame_words * kWordBytes;
  };
  const uint8_t* operand = &code.instructions[CodeFact::kBytesBefore + 3];
  uint32_t wide = 0;
  std::memcpy(&wide, operand, sizeof(wide));
  return StartsWith(code, {0x5d}) || StartsWith(code, {0x48, 0x8b, 0xec}) ||
         (StartsWith(code, {0x48, 0x83, 0xec}) && makes_frame(*operand)) ||
         (StartsWith(code, {0x48, 0x81, 0xec}) && makes_frame(wide));
}

}  // namespace

const InterpreterLayout kInterpreter{.caller_stack_slot = 1,
                                     .method_slot = 3,
                                     .locals_slot = 7,
                                     .bytecode_slot = 8,
                                     .fixed_slots = 9,
                                     .bytecode_register = 13,
                                     .locals_register = 14,
                                     .caller_stack_register = 13};

bool Stepper::FollowsCall(const CodeFact& code) {
  const auto back = [&](size_t bytes) { return code.instructions[CodeFact::kBytesBefore - bytes]; };
  const auto is_indirect = [&](size_t bytes) {
    return back(bytes) == 0xff && (back(bytes - 1) >> 3 & 7) == 2;
  };
  return back(5) == 0xe8 || is_indirect(2) || is_indirect(3) || is_indirect(6);
}

bool Stepper::HasSavedFramePointer(const CodeFact& code) const {
  return in_caller_ || !code.in_prologue || !StartsWith(code, {0x48, 0x89});
}

bool Stepper::TryCompiledCallerOfInterpreter() {
  for (const uint64_t pc : {Word(sp_), state_[kRax], Word(sp_ + kWordBytes), state_[13]}) {
    const CodeFact* caller = CodeAt(pc).fact;
    if (caller == nullptr || caller->kind != Kind::kCompiled || !IsReturnAddress(pc)) continue;
    for (const uint64_t sp : {state_[13], state_[kRbx], sp_ + kWordBytes, sp_}) {
      const uint64_t its_return = Word(sp + (caller->frame_words - 1) * kWordBytes);
      if (sp % 16 == 0 && IsReturnAddress(its_return) && Try(pc, sp, fp_)) return true;
    }
  }
  return false;
}

// The stack is aligned for as long as the frame is there.
bool Stepper::TryFrameThatIsNotWhole(const CodeFact& code) {
  if (sp_ % 16 != 0) return TryWords(1, /*saved_fp=*/false);
  return HasOnlySavedFramePointer(code) && TryWords(2, /*saved_fp=*/true);
}

bool Stepper::FromStub(const CodeFact& code) {
  const bool at_either_end = !in_caller_ && (StartsWith(code, {0x55}) || StartsWith(code, {0xc3}));
  if (code.kind == Kind::kDispatch && !in_caller_ && TryCompiledCallerOfInterpreter()) return true;
  // An adapter that calls the JVM keeps its stack pointer in r13 meanwhile.
  if (code.kind == Kind::kDispatch && in_caller_ &&
      Try(Word(state_[13]), state_[13] + kWordBytes, fp_)) {
    return true;
  }
  if ((at_either_end || code.kind == Kind::kDispatch) && TryWords(1, false, true)) return true;
  if (!in_caller_ && HasOnlySavedFramePointer(code) && TryWords(2, true, true)) return true;
  if (code.frame_words > 1 && !code.in_prologue && TryWords(code.frame_words, true)) return true;
  // Without a frame of its own, rbp is that of a caller further out.
  if (!in_caller_ && sp_ % 16 != 0 && TryWords(1, false)) return true;
  const bool near = fp_ - sp_ < (in_caller_ ? 4096 : kMostPushedWords * kWordBytes);
  if (near && TryFramePointer(/*or_file=*/true)) return true;
  // A method's first call after a collection goes through the entry barrier, a stub that keeps a
  // word between the return address and its frame.
  if (near && Try(Word(fp_ + 2 * kWordBytes), fp_ + 3 * kWordBytes, Word(fp_))) return true;
  for (uint32_t words = 1; words <= kMostPushedWords; ++words) {
    if (TryWords(words, /*saved_fp=*/false)) return true;
  }
  return TryFramePointer(/*or_file=*/true);
}

}  // namespace perfd::hotspot
