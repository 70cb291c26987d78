#include "daemon/unwind/unwinder.h"

#include "daemon/object/object_file.h"
#include "daemon/unwind/frame_state.h"

namespace perfd {
namespace {

using RuleKind = UnwindRule::Kind;

constexpr uint8_t kLargestJitFrameWords = 64;
constexpr uint64_t kCallAlignmentBytes = 16;

// A stack crosses the same few files again and again.
class MappingFinder {
 public:
  struct Found {
    uint64_t start = 0;
    uint64_t size_bytes = 0;
    uint64_t offset_bias = 0;  // an address plus this is its offset in the file
    uint64_t file_id = 0;      // 0 if there is no file
    const Mapping* mapping = nullptr;
  };

  MappingFinder(const AddressSpace& space, int64_t time_ns) : space_(space), time_ns_(time_ns) {}

  // The result lasts until the next call.
  const Found* Find(uint64_t address) {
    if (address - recent_[last_].start < recent_[last_].size_bytes) return &recent_[last_];
    for (last_ = 0; last_ < recent_.size(); ++last_) {
      if (address - recent_[last_].start < recent_[last_].size_bytes) return &recent_[last_];
    }
    last_ = added_++ % recent_.size();
    const Mapping* mapping = space_.Find(address, time_ns_);
    if (mapping == nullptr) return nullptr;
    const ObjectFile* file = mapping->code->file.get();
    recent_[last_] = {mapping->start, mapping->end - mapping->start, mapping->OffsetOf(0),
                      file == nullptr ? 0 : file->id(), mapping};
    return &recent_[last_];
  }

 private:
  const AddressSpace& space_;
  const int64_t time_ns_;
  std::array<Found, 4> recent_{};
  size_t last_ = 0;
  size_t added_ = 0;
};

// Where a walk is.
struct Walk {
  FrameState state;
  MappingFinder mappings;
  const Guide& guide;
  uint64_t interpreter_local = 0;
  bool in_caller = false;  // so the program counter is just past a call
  bool guessed = false;    // some step was by no table

  // Takes a step that rests on a guess, if it leads to code.
  template <class Step>
  Cut Try(Step step) {
    FrameState next = state;
    if (const Cut cut = step(next); cut != Cut::kNone) return cut;
    if (!IsInCode(next)) return Cut::kNoUnwindInfo;
    state = next;
    guessed = true;
    return Cut::kNone;
  }
  Cut TryFramePointer() {
    return Try([](FrameState& next) { return next.StepByFramePointer(); });
  }

  // At a return address that looks planted. V8 also plants them, in the middle of a thread's own
  // stack, and a wrong guess can find one anywhere.
  std::optional<Cut> EndAtFiberStart(NativeFrame& frame) {
    frame.address = state[kProgramCounter];
    if (state.on_fiber()) return Cut::kNone;
    if (TryFramePointer() == Cut::kNone) return std::nullopt;
    return guessed ? Cut::kNoUnwindInfo : Cut::kNone;
  }

  bool IsInCode(const FrameState& frame) {
    return mappings.Find(frame[kProgramCounter] - 1) != nullptr;
  }

  bool FramePointerMissesInterpreter() {
    if (state[kStackPointer] >= interpreter_local) return false;
    FrameState next = state;
    return next.StepByFramePointer() != Cut::kNone || !IsInCode(next) ||
           next[kStackPointer] > interpreter_local;
  }

  // The caller `words` up the stack, if by `rule` its frame holds `interpreter_local`. Its frame
  // pointer may have been saved in any of those words; the one that gives the least frame is right.
  std::optional<FrameState> AsInterpreter(uint8_t words, const UnwindRule& rule) {
    std::optional<FrameState> best;
    uint64_t best_end = UINT64_MAX;
    for (uint8_t saved_at = 0; saved_at <= words; ++saved_at) {
      FrameState caller = state;
      caller.StepByScanning(words, saved_at);
      FrameState outer = caller;
      if (outer.Step(rule) != Cut::kNone || !IsInCode(outer)) continue;
      const uint64_t end = outer[kStackPointer];
      if (end <= interpreter_local || end >= best_end) continue;
      best = caller;
      best_end = end;
    }
    return best;
  }
};

}  // namespace

struct Unwinder::Impl {
  struct Slot {
    uint64_t file_id = 0;
    uint64_t offset = 0;
    UnwindRule rule;
  };
  static constexpr int kSlotBits = 13;

  explicit Impl(ObjectStore& store) : objects(store) {}

  Slot& SlotFor(uint64_t file_id, uint64_t offset) {
    return slots[(offset + (file_id << 32)) * 0x9e3779b97f4a7c15 >> (64 - kSlotBits)];
  }

  // Every step but by a cached plain rule. Gives the end of the walk, if this is it.
  std::optional<Cut> SlowStep(Walk& walk, std::span<NativeFrame> frames);
  bool StepOutOfInterpretersJit(Walk& walk);
  bool StepOutOfFramelessJit(Walk& walk);
  bool LeadsOn(Walk& walk, FrameState state);
  static std::optional<Cut> Apply(const FoundRule& found, Walk& walk, NativeFrame& frame);

  ObjectStore& objects;
  std::array<Slot, 1 << kSlotBits> slots{};
};

std::optional<Cut> Unwinder::Impl::Apply(const FoundRule& found, Walk& walk, NativeFrame& frame) {
  const UnwindRule& rule = found.rule;
  frame.has_table = rule.kind != RuleKind::kNone && rule.kind != RuleKind::kInferred;
  const bool interrupted =
      rule.kind == RuleKind::kSignal || (found.general && found.general->signal_frame);
  // Nothing called from a trampoline, so the byte before it belongs to something else.
  if (interrupted || rule.kind == RuleKind::kPlantedRoot)
    frame.address = walk.state[kProgramCounter];
  if (rule.kind == RuleKind::kFiberStart ||
      (rule.kind == RuleKind::kBeforeEntry && walk.in_caller)) {
    return walk.EndAtFiberStart(frame);
  }
  Cut cut = Cut::kNone;
  switch (rule.kind) {
    case RuleKind::kRoot:
    case RuleKind::kPlantedRoot:
    case RuleKind::kFiberStart:
      return Cut::kNone;
    case RuleKind::kStackGrowth:
      if (!walk.state.ResumeGoroutine()) return Cut::kNone;  // it was preempted here, and is gone
      break;
    case RuleKind::kAfterClone:
      if (SystemCallResult(walk.state.registers()) == 0) return Cut::kNone;
      [[fallthrough]];
    case RuleKind::kInferred:
      cut = walk.Try([&](FrameState& next) { return next.Step(rule); });
      if (cut != Cut::kNone && walk.TryFramePointer() == Cut::kNone) cut = Cut::kNone;
      break;
    case RuleKind::kNone:
      cut = walk.TryFramePointer();
      break;
    case RuleKind::kPlain:
    case RuleKind::kBeforeEntry:
      cut = walk.state.Step(rule);
      break;
    case RuleKind::kGeneral:
      cut = walk.state.Step(*found.general);
      break;
    case RuleKind::kInVfork:
      cut = walk.state.StepOutOfVfork(rule.cfa_register);
      break;
    case RuleKind::kInjected:
      cut = walk.state.StepOutOfInjectedCall(rule);
      break;
    case RuleKind::kSignal:
      cut = walk.state.StepOverSignal();
      break;
    case RuleKind::kStackSwitch:
      cut = walk.Try([&](FrameState& next) { return next.StepAcrossStacks(rule, walk.in_caller); });
      break;
  }
  walk.in_caller = !interrupted && rule.kind != RuleKind::kInjected;
  if (cut != Cut::kNone) return cut;
  return std::nullopt;
}

// CPython's JIT has no tables and no frame pointer, but its frames are small, and its caller is
// known: the interpreter's frame that holds `interpreter_local`.
bool Unwinder::Impl::StepOutOfInterpretersJit(Walk& walk) {
  for (uint8_t words = 1; words <= kLargestJitFrameWords; ++words) {
    FrameState caller = walk.state;
    if (caller.StepByScanning(words, 0) != Cut::kNone) break;
    if (caller[kStackPointer] > walk.interpreter_local) break;
    const uint64_t call = caller[kProgramCounter] - 1;
    const MappingFinder::Found* code = walk.mappings.Find(call);
    if (code == nullptr || code->file_id == 0) continue;
    const auto found = objects.RuleAt(*code->mapping->code->file, call + code->offset_bias, true);
    std::optional<FrameState> interpreter;
    // Without the rule, the walk waits at that frame until it has come.
    if (absl::IsUnavailable(found.status())) interpreter = caller;
    if (found.ok() && found->rule.kind == RuleKind::kPlain) {
      interpreter = walk.AsInterpreter(words, found->rule);
    }
    if (!interpreter) continue;
    walk.state = *interpreter;
    walk.in_caller = walk.guessed = true;
    return true;
  }
  return false;
}

// Whether tables take this caller to its root, or to more generated code. A rule that has yet to
// come gets the benefit of the doubt, so that the walk waits at its frame.
bool Unwinder::Impl::LeadsOn(Walk& walk, FrameState state) {
  constexpr int kFewestSteps = 2;
  constexpr int kConvincingSteps = 12;
  for (int steps = 0; steps < kConvincingSteps; ++steps) {
    const uint64_t call = state[kProgramCounter] - 1;
    const MappingFinder::Found* code = walk.mappings.Find(call);
    if (code == nullptr) return state.ReturnsNowhere();
    if (code->file_id == 0) return steps >= kFewestSteps;
    const auto found = objects.RuleAt(*code->mapping->code->file, call + code->offset_bias, true);
    if (!found.ok()) return absl::IsUnavailable(found.status());
    const RuleKind kind = found->rule.kind;
    if (kind != RuleKind::kPlain && kind != RuleKind::kGeneral) {
      return steps >= kFewestSteps && kind != RuleKind::kNone;
    }
    if ((found->general ? state.Step(*found->general) : state.Step(found->rule)) != Cut::kNone)
      return false;
  }
  return true;
}

// Ruby's YJIT and PHP's JIT have small frames, and are entered from the interpreter's file. Its
// frame pointer may have been saved in any word of theirs.
bool Unwinder::Impl::StepOutOfFramelessJit(Walk& walk) {
  for (uint8_t words = 1; words <= kLargestJitFrameWords; ++words) {
    for (uint8_t saved_at = 0; saved_at <= words; ++saved_at) {
      FrameState caller = walk.state;
      if (caller.StepByScanning(words, saved_at) != Cut::kNone) return false;
      const MappingFinder::Found* code = walk.mappings.Find(caller[kProgramCounter] - 1);
      if (code == nullptr || code->mapping->code->serial != walk.guide.frameless_under ||
          caller[kStackPointer] % kCallAlignmentBytes != 0) {
        break;
      }
      if (!LeadsOn(walk, caller)) continue;
      walk.state = caller;
      walk.in_caller = walk.guessed = true;
      return true;
    }
  }
  return false;
}

std::optional<Cut> Unwinder::Impl::SlowStep(Walk& walk, std::span<NativeFrame> frames) {
  NativeFrame& frame = frames.back();
  const Code& code = *frame.mapping->code;
  if (code.file != nullptr) {
    const uint64_t offset = frame.mapping->OffsetOf(frame.address);
    Slot& slot = SlotFor(code.file->id(), offset);
    if (slot.file_id == code.file->id() && slot.offset == offset &&
        slot.rule.kind != RuleKind::kGeneral) {
      return Apply({.rule = slot.rule}, walk, frame);
    }
    if (const auto found = objects.RuleAt(*code.file, offset, walk.in_caller); found.ok()) {
      slot = {code.file->id(), offset, found->rule};
      return Apply(*found, walk, frame);
    }
  }
  if (code.anonymous) {
    const Guide& guide = walk.guide;
    if (const auto cut =
            guide.step ? guide.step(walk.state, frames, walk.in_caller) : std::nullopt) {
      walk.in_caller = true;
      return cut == Cut::kNone ? std::nullopt : cut;
    }
    if (guide.frameless_under != 0
            ? StepOutOfFramelessJit(walk)
            : walk.FramePointerMissesInterpreter() && StepOutOfInterpretersJit(walk)) {
      return std::nullopt;
    }
  }
  const std::optional<Cut> end = Apply({}, walk, frame);
  return end == Cut::kNoUnwindInfo && !code.anonymous ? Cut::kNoFile : end;
}

Unwinder::Unwinder(ObjectStore& objects) : impl_(std::make_unique<Impl>(objects)) {}
Unwinder::~Unwinder() = default;

Cut Unwinder::Unwind(const UserContext& context, const AddressSpace& space,
                     std::vector<NativeFrame>& frames, const Guide& guide) {
  frames.clear();
  Walk walk{FrameState(context), MappingFinder(space, context.time_ns), guide,
            context.interpreter_local};
  // A real frame takes a word of stack at least, but a hostile rule need not read any.
  const size_t max_frames =
      (context.stack.bytes.size() + context.other_stack.bytes.size()) / kWordBytes + 2;
  while (frames.size() < max_frames) {
    const uint64_t address = walk.state[kProgramCounter] - walk.in_caller;
    const MappingFinder::Found* code = walk.mappings.Find(address);
    if (code == nullptr) return walk.state.ReturnsNowhere() ? Cut::kNone : Cut::kNoMapping;
    frames.push_back(
        {code->mapping, address, walk.state[kStackPointer], walk.state[kFramePointer]});

    const uint64_t offset = address + code->offset_bias;
    const Impl::Slot& slot = impl_->SlotFor(code->file_id, offset);
    if (slot.file_id == code->file_id && slot.offset == offset &&
        slot.rule.kind == RuleKind::kPlain) [[likely]] {
      if (const Cut cut = walk.state.Step(slot.rule); cut != Cut::kNone) return cut;
      walk.in_caller = true;
    } else if (const std::optional<Cut> end = impl_->SlowStep(walk, frames)) {
      return *end;
    }
  }
  return Cut::kBadFrame;
}

}  // namespace perfd
