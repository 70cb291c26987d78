#include "daemon/object/cached_rules.h"

#include "daemon/object/object_file.h"

namespace perfd {

absl::StatusOr<FoundRule> CachedRules::RuleAt(ObjectFile& file, uint64_t offset, bool in_caller) {
  if (auto known = KnownRuleAt(file, offset)) return *std::move(known);
  // After a miss the unwinder is guessing, and a guess is not worth a request.
  if (miss_) return absl::UnavailableError("");

  Pending<absl::Status>& request = requests_[file.id()];
  if (request && request.progress() == Progress::kDone) {
    PERFD_TRY(request.result());
    request = {};
  }
  if (!request) {
    request =
        background_.Run(file.subject(), Lane::kRules,
                        [held = file.shared_from_this(), offset, in_caller](ObjectStore& objects) {
                          return objects.RuleAt(*held, offset, in_caller).status();
                        });
  }
  // If it has just ended, its signal brings the caller back.
  const bool stalled = request.progress() == Progress::kStalled;
  miss_ = {&file, offset, {stalled ? Progress::kStalled : Progress::kWorking, file.path()}};
  return absl::UnavailableError("");
}

void CachedRules::ForgetFailures() {
  absl::erase_if(requests_,
                 [](const auto& item) { return item.second.progress() == Progress::kDone; });
}

}  // namespace perfd
