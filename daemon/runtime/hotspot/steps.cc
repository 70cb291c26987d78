#include <algorithm>

#include "daemon/runtime/hotspot/stepper.h"

namespace perfd::hotspot {

Cut Stepper::Run() {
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

Known<CodeFact> Stepper::CodeAt(uint64_t pc) const {
  if (!map_.Holds(pc) || map_.interpreter.Holds(pc)) return {};
  return facts_.Find<CodeFact>({kCode, pc});
}

void Stepper::Add(const ScriptCode* code, int32_t position, bool inlined) {
  script_.push_back({.raw = {.position = position},
                     .code = code,
                     .host = native_.size() - 1,
                     .inlined = inlined});
}

Cut Stepper::Failure(uint32_t words) const {
  const uint64_t last = sp_ + std::max(words, 1U) * kWordBytes - kWordBytes;
  return state_.Read(last) ? Cut::kNoUnwindInfo : state_.WhyUnreadable(last);
}

bool Stepper::IsReturnAddress(uint64_t pc) const {
  if (pc == map_.return_to_native || map_.interpreter.Holds(pc)) return true;
  const CodeFact* code = CodeAt(pc).fact;
  return code != nullptr && (FollowsCall(*code) || code->has_own_scope || code->original_at != 0 ||
                             code->kind == Kind::kContinuation);
}

bool Stepper::IsInFile(uint64_t pc) const {
  const Mapping* mapping = thread_.space.Find(pc - 1, thread_.user.time_ns);
  return mapping != nullptr && !mapping->code->anonymous;
}

bool Stepper::Try(uint64_t pc, uint64_t sp, uint64_t fp, bool or_file) {
  pc = CodeAddress(pc);
  return (IsReturnAddress(pc) || (or_file && IsInFile(pc))) &&
         state_.StepTo(pc, sp, fp) == Cut::kNone;
}

bool Stepper::TryWords(uint32_t words, bool saved_fp, bool or_file) {
  const uint64_t end = sp_ + words * kWordBytes;
  return words > 0 &&
         Try(Word(end - kWordBytes), end, saved_fp ? Word(end - 2 * kWordBytes) : fp_, or_file);
}

bool Stepper::TryFramePointer(bool or_file) {
  return fp_ >= sp_ && Try(Word(fp_ + kWordBytes), fp_ + 2 * kWordBytes, Word(fp_), or_file);
}

// From JDK 21 the slot counts words from the frame pointer.
bool Stepper::RegistersAreOfThisFrame() const {
  const uint64_t locals = state_[kInterpreter.locals_register];
  return Slot(kInterpreter.locals_slot) == locals ||
         fp_ + Slot(kInterpreter.locals_slot) * kWordBytes == locals;
}

Cut Stepper::FromInterpreter() {
  const bool built = fp_ >= sp_ + kInterpreter.fixed_slots * kWordBytes;
  const bool begun = fp_ >= sp_ && !built;
  if (!in_caller_ && !begun && !(built && RegistersAreOfThisFrame()) &&
      TryCompiledCallerOfInterpreter()) {
    return Cut::kNone;
  }
  if (built) AddInterpreted();
  const uint64_t caller_sp = fp_ == sp_ ? state_[kInterpreter.caller_stack_register]
                                        : Slot(kInterpreter.caller_stack_slot);
  const uint64_t pc = Word(fp_ + kWordBytes);
  if (fp_ >= sp_ && Try(pc, std::max(caller_sp, fp_ + 2 * kWordBytes), Word(fp_)))
    return Cut::kNone;
  const bool past_copy = in_caller_ && fp_ >= sp_ && !state_.Read(fp_ + kWordBytes);
  return past_copy ? state_.WhyUnreadable(fp_ + kWordBytes) : Cut::kNoUnwindInfo;
}

// The innermost frame keeps its place in a register, and stores it only for a call.
void Stepper::AddInterpreted() {
  const auto [method, sure] = facts_.Find<MethodFact>({kMethod, Slot(kInterpreter.method_slot)});
  if (method != nullptr && sure) {
    if (method->bytecode_bytes == 0) return Add(&method->code, 0);
    for (const uint64_t at : {in_caller_ ? 0 : state_[kInterpreter.bytecode_register],
                              Slot(kInterpreter.bytecode_slot)}) {
      const uint64_t offset = at - method->bytecode;
      if (offset <= method->bytecode_bytes) return Add(&method->code, static_cast<int32_t>(offset));
    }
  }
  Add(&UnknownCode(), 0);
}

void Stepper::AddScopes(std::span<const CodeFact::Scope> scopes, bool sure) {
  for (const CodeFact::Scope& scope : scopes) {
    Add(scope.method != nullptr && sure ? &scope.method->code : &UnknownCode(), scope.offset,
        &scope != &scopes.back());
  }
}

Cut Stepper::FromCompiled(const CodeFact& code, bool sure) {
  const size_t first = script_.size();
  if (!in_caller_ && TryFrameThatIsNotWhole(code)) {
    AddScopes(std::span(code.scopes).last(1), sure);
    if (!code.in_prologue) script_.back().line = 0;
    return Cut::kNone;
  }
  AddScopes(code.scopes, sure);
  for (uint32_t pushed = sp_ % 16 / kWordBytes; pushed <= kMostPushedWords; pushed += 2) {
    if (TryWords(code.frame_words + pushed, HasSavedFramePointer(code))) return Cut::kNone;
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

// Any word may be a return address, but for those within a frame whose size is known. Below a
// return address into the interpreter lies that frame's own pointer.
void Foresee(const CodeMapFact& map, const SampledThread& thread, Facts& facts) {
  const FrameState state(thread.user);
  const auto frame_words = [&](uint64_t pc, uint64_t fp) -> uint64_t {
    if (!map.interpreter.Holds(pc)) {
      const CodeFact* code = facts.Find<CodeFact>({kCode, pc}).fact;
      return code != nullptr && code->has_own_scope ? code->frame_words : 0;
    }
    const std::optional<uint64_t> method = state.Read(fp - kInterpreter.method_slot * kWordBytes);
    if (method) facts.Find<MethodFact>({kMethod, *method});
    return 0;
  };
  for (const size_t number : {kProgramCounter, kReturnAddressColumn}) {
    if (map.Holds(state[number])) frame_words(state[number], state[kFramePointer]);
  }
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
