#include "daemon/collect/user_stack.h"

namespace perfd {
namespace {

bool HasUserStack(const StackRecord& record) {
  return record.Has(PERFD_USER_STACK) && !record.bare();
}

const Runtime& RuntimeOf(const Image& image) {
  return *FindRuntime(image.interpreter->for_probes.runtime);
}

}  // namespace

bool UserStack::ShowsGeneratedCode() const {
  for (size_t i = 0; i < frames.size(); ++i) {
    if (frames[i].mapping->code->anonymous && script.showing[i] != Showing::kLeftOut) return true;
  }
  return false;
}

const UserStack& UserStackReader::Read(const StackRecord& record, const Image& image) {
  stack_.frames.clear();
  stack_.cut = Cut::kNone;
  stack_.readiness = {};
  stack_.script.frames.clear();
  stack_.thread_name = stack_.global_lock = {};
  if (!HasUserStack(record)) return stack_;
  if (image.interpreter != nullptr) {
    ReadWithScript(record, image);
  } else {
    Unwind(record, image, {});
    stack_.script.showing.assign(stack_.frames.size(), Showing::kShown);
  }
  return stack_;
}

void UserStackReader::Foresee(const StackRecord& record, const Image& image) {
  if (image.interpreter == nullptr || !HasUserStack(record)) return;
  Facts* facts = live_.Begin(record.head.header, image);
  if (facts == nullptr) return;
  const SampledThread thread{record.head, record.script, record.user, image.space};
  if (!record.script.empty() || !scriptless_.contains(record.head.header.serial))
    RuntimeOf(image).live()->Foresee(thread, *facts);
  RuntimeOf(image).live()->ThreadName(thread, *facts);
}

void UserStackReader::ReadWithScript(const StackRecord& record, const Image& image) {
  const Interpreter& interpreter = *image.interpreter;
  const LiveRuntime* live = RuntimeOf(image).live();
  Facts* facts = live_.Begin(record.head.header, image);
  const SampledThread thread{record.head, record.script, record.user, image.space};
  std::vector<ScriptFrame>& script = stack_.script.frames;
  Guide guide;
  if (RuntimeOf(image).has_frameless_jit()) guide.frameless_under = interpreter.code_serial;
  if (facts != nullptr) {
    guide.step = [&](FrameState& state, std::span<NativeFrame> native, bool in_caller) {
      return live->Step(thread, *facts, state, native, in_caller, script);
    };
  }
  Unwind(record, image, guide);
  scripts_.Name(record.head, record.script, interpreter, script);
  if (facts != nullptr) {
    live->Resolve(interpreter, thread, *facts, stack_.frames, script);
    // What has not been found unchanged since the sample may no longer be true.
    if (facts->readiness().progress != Progress::kDone) {
      for (ScriptFrame& frame : script) {
        if (frame.code != nullptr && frame.raw.value == 0) frame.code = &UnknownCode();
      }
      stack_.cut = Cut::kStalled;
      live->Foresee(thread, *facts);
    }
    if (script.empty() && stack_.cut == Cut::kNone) {
      scriptless_.insert(record.head.header.serial);
    } else {
      scriptless_.erase(record.head.header.serial);
    }
    if (const ThreadNameFact* name = live->ThreadName(thread, *facts))
      stack_.thread_name = name->name;
    stack_.readiness.Add(facts->readiness());
  }
  if (record.head.script.gil_holder != 0 && RuntimeOf(image).AwaitsGlobalLock(script)) {
    stack_.global_lock = RuntimeOf(image).global_lock();
  }
  const bool whole = stack_.cut == Cut::kNone;
  Scripts::Place(interpreter, stack_.frames, whole, record.head.script.cut == 0, stack_.script);
  if (!script.empty() && whole && record.head.script.cut != 0) stack_.cut = Cut::kTooDeep;
}

void UserStackReader::Unwind(const StackRecord& record, const Image& image, const Guide& guide) {
  if (image.snapshot) {  // its mappings are not known
    const bool stalled = image.snapshot.progress() == Progress::kStalled;
    stack_.readiness = {stalled ? Progress::kStalled : Progress::kWorking,
                        image.snapshot.subject_name()};
  } else {
    while (!TryToUnwind(record, image, guide)) stack_.script.frames.clear();
  }
  std::erase_if(stack_.script.frames,
                [&](const ScriptFrame& frame) { return frame.host >= stack_.frames.size(); });
  if (stack_.readiness.progress != Progress::kDone) stack_.cut = Cut::kStalled;
  if (stack_.cut != Cut::kNone && stack_.cut != Cut::kStalled && record.Has(PERFD_SWAPPED_OUT)) {
    stack_.cut = Cut::kUnreadable;
  }
}

// False if a file turned out to have been opened meanwhile.
bool UserStackReader::TryToUnwind(const StackRecord& record, const Image& image,
                                  const Guide& guide) {
  std::vector<NativeFrame>& frames = stack_.frames;
  stack_.cut = unwinder_.Unwind(record.user, image.space, frames, guide);
  const std::optional<CachedRules::Miss> miss = rules_.TakeMiss();
  for (size_t i = 0; i < frames.size(); ++i) {
    const Mapping& mapping = *frames[i].mapping;
    Code& code = *mapping.code;
    if (code.file == nullptr && !code.anonymous) {
      stack_.readiness = processes_.Update(code);
      if (code.file != nullptr || code.anonymous) return false;
    } else if (miss && miss->file == code.file.get() &&
               miss->offset == mapping.OffsetOf(frames[i].address)) {
      stack_.readiness = miss->readiness;
    }
    // Past a frame that has no rule yet, the unwinder has only guessed.
    if (stack_.readiness.progress != Progress::kDone) frames.resize(i + 1);
  }
  return true;
}

}  // namespace perfd
