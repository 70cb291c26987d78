#include <cstring>

#include "daemon/runtime/hotspot/stepper.h"

namespace perfd::hotspot {
namespace {

// The instruction that is `distance` from the next one to run.
uint32_t InstructionAt(const CodeFact& code, int distance) {
  uint32_t word = 0;
  std::memcpy(&word, &code.instructions[CodeFact::kBytesBefore + 4L * distance], sizeof word);
  return word;
}

bool IsCall(uint32_t word) { return word >> 26 == 0x25 || (word & 0xfffffc1f) == 0xd63f0000; }
bool IsReturn(uint32_t word) { return word == 0xd65f03c0; }
// `stp x29, x30, [sp, N]` and `ldp`, which leave sp alone.
bool SavesFrameRecord(uint32_t word) { return (word & 0xffc07fff) == 0xa9007bfd; }
bool RestoresFrameRecord(uint32_t word) { return (word & 0xffc07fff) == 0xa9407bfd; }
// `stp x29, x30, [sp, -16]!`, which starts a stub's frame and a large one.
bool PushesFrameRecord(uint32_t word) { return word == 0xa9bf7bfd; }
bool PopsFrameRecord(uint32_t word) { return word == 0xa8c17bfd; }
bool LowersStack(uint32_t word) { return (word & 0xff8003ff) == 0xd10003ff; }
bool RaisesStack(uint32_t word) { return (word & 0xff8003ff) == 0x910003ff; }

// How much of a compiled method's frame there is, if its return address is in the link register.
// The poll for a safepoint comes between the frame's end and the return.
std::optional<uint32_t> WordsOfUnsavedFrame(const CodeFact& code) {
  const uint32_t next = InstructionAt(code, 0);
  if (SavesFrameRecord(next) || RestoresFrameRecord(InstructionAt(code, -1))) {
    return code.frame_words;
  }
  if (code.in_prologue && !SavesFrameRecord(InstructionAt(code, -1)) &&
      !PushesFrameRecord(InstructionAt(code, -1))) {
    return 0;
  }
  for (int ahead = 0; ahead < 4; ++ahead) {
    const uint32_t word = InstructionAt(code, ahead);
    if (IsReturn(word)) return 0;
    if (RaisesStack(word) || PopsFrameRecord(word) || IsCall(word)) break;
  }
  return std::nullopt;
}

}  // namespace

const InterpreterLayout kInterpreter{.caller_stack_slot = 1,
                                     .method_slot = 3,
                                     .locals_slot = 8,
                                     .bytecode_slot = 9,
                                     .fixed_slots = 10,
                                     .bytecode_register = 22,
                                     .locals_register = 24,
                                     .caller_stack_register = 13};

bool Stepper::FollowsCall(const CodeFact& code) { return IsCall(InstructionAt(code, -1)); }

bool Stepper::HasSavedFramePointer(const CodeFact& /*code*/) const { return true; }

bool Stepper::TryCompiledCallerOfInterpreter() {
  const uint64_t pc = state_[kLinkRegister];
  const CodeFact* caller = CodeAt(pc).fact;
  if (caller == nullptr || caller->kind != Kind::kCompiled) return false;
  for (const uint64_t sp : {state_[kInterpreter.caller_stack_register], sp_}) {
    const uint64_t its_return = Word(sp + (caller->frame_words - 1) * kWordBytes);
    if (IsReturnAddress(its_return) && Try(pc, sp, fp_)) return true;
  }
  return false;
}

bool Stepper::TryFrameThatIsNotWhole(const CodeFact& code) {
  const uint32_t next = InstructionAt(code, 0);
  if (PopsFrameRecord(next) || (LowersStack(next) && PushesFrameRecord(InstructionAt(code, -1)))) {
    return TryWords(2, /*saved_fp=*/true);
  }
  const std::optional<uint32_t> words = WordsOfUnsavedFrame(code);
  return words && Try(state_[kLinkRegister], sp_ + *words * kWordBytes, fp_);
}

bool Stepper::FromStub(const CodeFact& code) {
  const auto try_link = [&] { return !in_caller_ && Try(state_[kLinkRegister], sp_, fp_, true); };
  const uint32_t next = InstructionAt(code, 0);
  if (code.kind == Kind::kDispatch && !in_caller_ && TryCompiledCallerOfInterpreter()) return true;
  if ((code.kind == Kind::kDispatch || PushesFrameRecord(next) || IsReturn(next)) && try_link()) {
    return true;
  }
  if (PushesFrameRecord(InstructionAt(code, -1)) && TryWords(2, true, true)) return true;
  if (code.frame_words > 1 && !code.in_prologue && TryWords(code.frame_words, true)) return true;
  // Without a frame of its own, x29 is that of a caller further out.
  const bool is_own = in_caller_ || Word(fp_ + kWordBytes) == state_[kLinkRegister];
  if (is_own && TryFramePointer(/*or_file=*/true)) return true;
  if (try_link()) return true;
  for (uint32_t words = 2; words <= kMostPushedWords; words += 2) {
    if (TryWords(words, /*saved_fp=*/true)) return true;
  }
  return TryFramePointer(/*or_file=*/true);
}

}  // namespace perfd::hotspot
