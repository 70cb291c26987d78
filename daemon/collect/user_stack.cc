#include "daemon/collect/user_stack.h"

namespace perfd {

const UserStack& UserStackReader::Read(const StackRecord& record, const Image& image) {
  stack_.frames.clear();
  stack_.cut = Cut::kNone;
  stack_.readiness = {};
  if (!record.Has(PERFD_USER_STACK) || record.bare()) return stack_;
  if (image.snapshot) {  // its mappings are not known
    const bool stalled = image.snapshot.progress() == Progress::kStalled;
    stack_.readiness = {stalled ? Progress::kStalled : Progress::kWorking,
                        image.snapshot.subject_name()};
  } else {
    while (!TryToRead(record, image)) {
    }
  }
  if (stack_.readiness.progress != Progress::kDone) stack_.cut = Cut::kStalled;
  if (stack_.cut != Cut::kNone && stack_.cut != Cut::kStalled && record.Has(PERFD_SWAPPED_OUT)) {
    stack_.cut = Cut::kUnreadable;
  }
  return stack_;
}

// False if a file turned out to have been opened meanwhile.
bool UserStackReader::TryToRead(const StackRecord& record, const Image& image) {
  std::vector<NativeFrame>& frames = stack_.frames;
  stack_.cut = unwinder_.Unwind(record.user, image.space, frames);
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
