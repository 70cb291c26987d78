// One step from a frame of a JVM's generated code. Compiled Java keeps no frame pointer, but each
// method's frame has one size. A sample can come while a frame is half built, so a step tries the
// likely shapes in turn, and takes the first that leads to a return address.
#pragma once

#include "daemon/runtime/hotspot/steps.h"
#include "daemon/unwind/frame_state.h"

namespace perfd::hotspot {

// Of an interpreted frame. The JVM's tables do not give these.
struct InterpreterLayout {
  // In words below its frame pointer.
  uint64_t caller_stack_slot, method_slot, locals_slot, bytecode_slot, fixed_slots;
  size_t bytecode_register, locals_register;
  size_t caller_stack_register;  // while a call is being set up
};
extern const InterpreterLayout kInterpreter;

inline constexpr uint32_t kMostPushedWords = 48;  // around a call to a barrier or an intrinsic

class Stepper {
 public:
  Stepper(const CodeMapFact& map, const SampledThread& thread, Facts& facts, FrameState& state,
          std::span<NativeFrame> native, bool in_caller, std::vector<ScriptFrame>& script)
      : map_(map),
        thread_(thread),
        facts_(facts),
        state_(state),
        native_(native),
        in_caller_(in_caller),
        script_(script),
        sp_(state[kStackPointer]),
        fp_(state[kFramePointer]) {}

  Cut Run();

 private:
  using Kind = CodeFact::Kind;

  uint64_t Word(uint64_t address) const { return state_.Read(address).value_or(0); }
  uint64_t Slot(uint64_t slot) const { return Word(fp_ - slot * kWordBytes); }
  Known<CodeFact> CodeAt(uint64_t pc) const;
  bool IsReturnAddress(uint64_t pc) const;
  bool IsInFile(uint64_t pc) const;
  bool RegistersAreOfThisFrame() const;
  Cut Failure(uint32_t words) const;

  void Add(const ScriptCode* code, int32_t position, bool inlined = false);
  void AddInterpreted();
  void AddScopes(std::span<const CodeFact::Scope> scopes, bool sure);

  Cut FromInterpreter();
  Cut FromCompiled(const CodeFact& code, bool sure);
  // Each of these takes the step if it leads to a return address.
  bool Try(uint64_t pc, uint64_t sp, uint64_t fp, bool or_file = false);
  bool TryWords(uint32_t words, bool saved_fp, bool or_file = false);
  bool TryFramePointer(bool or_file);

  // Each instruction set has its own, in stepper_NAME.cc.
  static bool FollowsCall(const CodeFact& code);
  bool HasSavedFramePointer(const CodeFact& code) const;  // of a frame that has its full size
  // On the way into or out of the interpreter, arguments have moved the stack pointer, and the
  // return address may be in a register. Only a compiled caller needs its stack pointer back.
  bool TryCompiledCallerOfInterpreter();
  bool TryFrameThatIsNotWhole(const CodeFact& code);
  bool FromStub(const CodeFact& code);  // C++ calls some stubs too

  const CodeMapFact& map_;
  const SampledThread& thread_;
  Facts& facts_;
  FrameState& state_;
  const std::span<NativeFrame> native_;
  const bool in_caller_;
  std::vector<ScriptFrame>& script_;
  const uint64_t sp_;
  const uint64_t fp_;
};

}  // namespace perfd::hotspot
