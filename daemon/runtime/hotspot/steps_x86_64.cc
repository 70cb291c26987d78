// Compiled Java keeps no frame pointer, but each method's frame has one size. A sample can come
// while a frame is half built, so each step tries the likely shapes in turn, and takes the first
// that leads to a return address.

#include <algorithm>
#include <cstring>

#include "daemon/runtime/hotspot/steps.h"
#include "daemon/unwind/frame_state.h"

namespace perfd::hotspot {
namespace {

using Kind = CodeFact::Kind;

// In words below an interpreted frame's rbp. The JVM's tables do not give these.
constexpr uint64_t kCallerStackSlot = 1;
constexpr uint64_t kMethodSlot = 3;
constexpr uint64_t kLocalsSlot = 7;
constexpr uint64_t kBytecodeSlot = 8;
constexpr uint64_t kFixedSlots = 9;
// The interpreter's registers. While a call is being set up, r13 has the caller's stack pointer.
constexpr size_t kBytecodeRegister = 13;
constexpr size_t kLocalsRegister = 14;

constexpr uint32_t kMostPushedWords = 48;  // around a call to a barrier or an intrinsic

bool StartsWith(const CodeFact& code, std::initializer_list<uint8_t> bytes) {
  return std::equal(bytes.begin(), bytes.end(), code.instructions.begin() + CodeFact::kBytesBefore);
}

bool FollowsCall(const CodeFact& code) {
  const auto back = [&](size_t bytes) { return code.instructions[CodeFact::kBytesBefore - bytes]; };
  const auto is_indirect = [&](size_t bytes) {
    return back(bytes) == 0xff && (back(bytes - 1) >> 3 & 7) == 2;
  };
  return back(5) == 0xe8 || is_indirect(2) || is_indirect(3) || is_indirect(6);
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

  Cut Run() {
    const uint64_t pc = state_[kProgramCounter];
    Add(nullptr, 0);  // so that a stub is known to have been stepped over
    if (pc == map_.return_to_native) return state_.StepByFramePointer();
    if (map_.interpreter.Holds(pc)) return FromInterpreter();
    Known<CodeFact> code = CodeAt(pc);
    if (in_caller_ && code.fact != nullptr && code.fact->original_at != 0) {
      code = CodeAt(Word(sp_ + code.fact->original_at));
    }
    if (code.fact == nullptr) {
      Add(&UnknownCode(), 0);
      return Cut::kNoUnwindInfo;
    }
    if (code.fact->kind == Kind::kCompiled) return FromCompiled(*code.fact, code.sure);
    // A return into this stub stands in for the frames that a virtual thread has left in the heap.
    if (code.fact->kind == Kind::kContinuation && in_caller_) return Cut::kInHeap;
    return FromStub(*code.fact) ? Cut::kNone : Failure(code.fact->frame_words);
  }

 private:
  uint64_t Word(uint64_t address) const { return state_.Read(address).value_or(0); }
  uint64_t Slot(uint64_t slot) const { return Word(fp_ - slot * kWordBytes); }

  Known<CodeFact> CodeAt(uint64_t pc) const {
    if (!map_.Holds(pc) || map_.interpreter.Holds(pc)) return {};
    return facts_.Find<CodeFact>({kCode, pc});
  }

  void Add(const ScriptCode* code, int32_t position, bool inlined = false) {
    script_.push_back({.raw = {.position = position},
                       .code = code,
                       .host = native_.size() - 1,
                       .inlined = inlined});
  }

  Cut Failure(uint32_t words) const {
    const uint64_t last = sp_ + std::max(words, 1U) * kWordBytes - kWordBytes;
    return state_.Read(last) ? Cut::kNoUnwindInfo : state_.WhyUnreadable(last);
  }

  bool IsReturnAddress(uint64_t pc) const {
    if (pc == map_.return_to_native || map_.interpreter.Holds(pc)) return true;
    const CodeFact* code = CodeAt(pc).fact;
    return code != nullptr && (FollowsCall(*code) || code->has_own_scope ||
                               code->original_at != 0 || code->kind == Kind::kContinuation);
  }

  bool IsInFile(uint64_t pc) const {
    const Mapping* mapping = thread_.space.Find(pc - 1, thread_.user.time_ns);
    return mapping != nullptr && !mapping->code->anonymous;
  }

  // Each of these takes the step if it leads to a return address.
  bool Try(uint64_t pc, uint64_t sp, uint64_t fp, bool or_file = false) {
    return (IsReturnAddress(pc) || (or_file && IsInFile(pc))) &&
           state_.StepTo(pc, sp, fp) == Cut::kNone;
  }
  bool TryWords(uint32_t words, bool saved_fp, bool or_file = false) {
    const uint64_t end = sp_ + words * kWordBytes;
    return words > 0 &&
           Try(Word(end - kWordBytes), end, saved_fp ? Word(end - 2 * kWordBytes) : fp_, or_file);
  }
  bool TryFramePointer(bool or_file) {
    return fp_ >= sp_ && Try(Word(fp_ + kWordBytes), fp_ + 2 * kWordBytes, Word(fp_), or_file);
  }

  // On the way into or out of the interpreter, arguments have moved the stack pointer, and the
  // return address may be in a register. Only a compiled caller needs its stack pointer back.
  bool TryCompiledCallerOfInterpreter() {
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

  // From JDK 21 the slot counts words from rbp.
  bool RegistersAreOfThisFrame() const {
    const uint64_t locals = state_[kLocalsRegister];
    return Slot(kLocalsSlot) == locals || fp_ + Slot(kLocalsSlot) * kWordBytes == locals;
  }

  Cut FromInterpreter() {
    const bool built = fp_ >= sp_ + kFixedSlots * kWordBytes;
    const bool begun = fp_ >= sp_ && !built;
    if (!in_caller_ && !begun && !(built && RegistersAreOfThisFrame()) &&
        TryCompiledCallerOfInterpreter()) {
      return Cut::kNone;
    }
    if (built) AddInterpreted();
    const uint64_t caller_sp = fp_ == sp_ ? state_[13] : Slot(kCallerStackSlot);
    const uint64_t pc = Word(fp_ + kWordBytes);
    if (fp_ >= sp_ && Try(pc, std::max(caller_sp, fp_ + 2 * kWordBytes), Word(fp_)))
      return Cut::kNone;
    const bool past_copy = in_caller_ && fp_ >= sp_ && !state_.Read(fp_ + kWordBytes);
    return past_copy ? state_.WhyUnreadable(fp_ + kWordBytes) : Cut::kNoUnwindInfo;
  }

  // The innermost frame keeps its place in a register, and stores it only for a call.
  void AddInterpreted() {
    const auto [method, sure] = facts_.Find<MethodFact>({kMethod, Slot(kMethodSlot)});
    if (method != nullptr && sure) {
      if (method->bytecode_bytes == 0) return Add(&method->code, 0);
      for (const uint64_t at : {in_caller_ ? 0 : state_[kBytecodeRegister], Slot(kBytecodeSlot)}) {
        const uint64_t offset = at - method->bytecode;
        if (offset <= method->bytecode_bytes)
          return Add(&method->code, static_cast<int32_t>(offset));
      }
    }
    Add(&UnknownCode(), 0);
  }

  void AddScopes(std::span<const CodeFact::Scope> scopes, bool sure) {
    for (const CodeFact::Scope& scope : scopes) {
      Add(scope.method != nullptr && sure ? &scope.method->code : &UnknownCode(), scope.offset,
          &scope != &scopes.back());
    }
  }

  // The stack is aligned for as long as the frame is there.
  bool TryFrameThatIsNotWhole(const CodeFact& code) {
    if (sp_ % 16 != 0) return TryWords(1, /*saved_fp=*/false);
    return HasOnlySavedFramePointer(code) && TryWords(2, /*saved_fp=*/true);
  }

  Cut FromCompiled(const CodeFact& code, bool sure) {
    const size_t first = script_.size();
    if (!in_caller_ && TryFrameThatIsNotWhole(code)) {
      AddScopes(std::span(code.scopes).last(1), sure);
      if (!code.in_prologue) script_.back().line = 0;
      return Cut::kNone;
    }
    AddScopes(code.scopes, sure);
    const bool saves_fp_next = !in_caller_ && code.in_prologue && StartsWith(code, {0x48, 0x89});
    for (uint32_t pushed = sp_ % 16 / kWordBytes; pushed <= kMostPushedWords; pushed += 2) {
      if (TryWords(code.frame_words + pushed, !saves_fp_next)) return Cut::kNone;
      if (code.has_own_scope) break;
    }
    if (TryFramePointer(/*or_file=*/false)) return Cut::kNone;
    const Cut cut = Failure(code.frame_words);
    // This may not be the code that was there at the time.
    for (size_t i = first; cut == Cut::kNoUnwindInfo && i < script_.size(); ++i) {
      script_[i].code = &UnknownCode();
    }
    return cut;
  }

  // From JDK 20, a method's first call after a collection goes through a stub that keeps four words
  // between the return address and its frame.
  bool TryEntryBarrier() {
    return Try(Word(fp_ + 5 * kWordBytes), fp_ + 6 * kWordBytes, Word(fp_));
  }

  // C++ calls some stubs too.
  bool FromStub(const CodeFact& code) {
    const bool at_either_end =
        !in_caller_ && (StartsWith(code, {0x55}) || StartsWith(code, {0xc3}));
    if (code.kind == Kind::kDispatch && !in_caller_ && TryCompiledCallerOfInterpreter())
      return true;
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
    if (near && (TryFramePointer(/*or_file=*/true) || TryEntryBarrier())) return true;
    for (uint32_t words = 1; words <= kMostPushedWords; ++words) {
      if (TryWords(words, /*saved_fp=*/false)) return true;
    }
    return TryFramePointer(/*or_file=*/true);
  }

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

}  // namespace

// Any word may be a return address, but for those within a frame whose size is known. Below a
// return address into the interpreter lies that frame's rbp.
void Foresee(const CodeMapFact& map, const SampledThread& thread, Facts& facts) {
  const FrameState state(thread.user);
  const auto frame_words = [&](uint64_t pc, uint64_t fp) -> uint64_t {
    if (!map.interpreter.Holds(pc)) {
      const CodeFact* code = facts.Find<CodeFact>({kCode, pc}).fact;
      return code != nullptr && code->has_own_scope ? code->frame_words : 0;
    }
    const std::optional<uint64_t> method = state.Read(fp - kMethodSlot * kWordBytes);
    if (method) facts.Find<MethodFact>({kMethod, *method});
    return 0;
  };
  if (map.Holds(state[kProgramCounter])) frame_words(state[kProgramCounter], state[kFramePointer]);
  const StackCopy& stack = thread.user.stack;
  const std::string_view bytes(reinterpret_cast<const char*>(stack.bytes.data()),
                               stack.bytes.size());
  const uint64_t top = state[kStackPointer] - stack.address;
  for (uint64_t at = top; at < bytes.size(); at += kWordBytes) {
    const auto word = ValueAt<uint64_t>(bytes, at);
    if (!map.Holds(word)) continue;
    const uint64_t fp =
        at == top ? state[kFramePointer] : ValueAt<uint64_t>(bytes, at - kWordBytes);
    const uint64_t frame_bytes = frame_words(word, fp) * kWordBytes;
    if (frame_bytes != 0 && map.Holds(ValueAt<uint64_t>(bytes, at + frame_bytes)))
      at += frame_bytes - kWordBytes;
  }
}

Cut Step(const CodeMapFact& map, const SampledThread& thread, Facts& facts, FrameState& state,
         std::span<NativeFrame> native, bool in_caller, std::vector<ScriptFrame>& script) {
  return Stepper(map, thread, facts, state, native, in_caller, script).Run();
}

}  // namespace perfd::hotspot
