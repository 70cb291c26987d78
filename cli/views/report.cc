#include "cli/views/report.h"

#include <algorithm>

#include "base/units.h"
#include "cli/profile/own_code.h"
#include "cli/profile/stack_edits.h"

namespace perfd {

Report::Report(Profile profile, ReportOptions options)
    : profile_(std::move(profile)),
      options_(std::move(options)),
      folded_(tables().threads.size()),
      sources_(options_.code.source_paths, profile_.end_ns) {
  if (!options_.keep_kernel) EndWaitsAtKernelEntry(profile_);
  AddMarkerFrames(profile_);
  if (!options_.json && !options_.keep_idle) FoldIdleThreads();
  sites_ = WeighSites(profile_, [&](const Sample& sample) { return !IsFolded(sample.thread); });
  whole_ = Sum(sites_);
  own_ = FindOwnCode(tables(), options_.code.own_paths);
}

void Report::FoldIdleThreads() {
  std::vector<int64_t> selected_ns(folded_.size());
  std::vector<int64_t> awaiting_children_ns(folded_.size());
  for (const Sample& sample : profile_.samples) {
    selected_ns[Index(sample.thread)] += sample.weight_ns;
    if (tables()[sample.site].reason == Reason::kChild) {
      awaiting_children_ns[Index(sample.thread)] += sample.weight_ns;
    }
  }
  int64_t busy_ns = 0;
  for (const Ledger& ledger : profile_.ledgers) {
    if (!profile_.IsIdle(ledger.thread)) busy_ns += ledger.elapsed_ns();
  }
  // If other threads do not account for the time, then the long wait is the answer. A wait for a
  // child never is, while there is a child to show.
  const bool accounted =
      busy_ns >= std::min((profile_.end_ns - profile_.begin_ns) / 2, 5 * kSecond);
  int64_t shown_ns = 0;
  for (size_t row = 0; row < folded_.size(); ++row) {
    folded_[row] = profile_.IsIdle(static_cast<ThreadId>(row)) &&
                   (accounted || awaiting_children_ns[row] > selected_ns[row] / 2);
    (folded_[row] ? folded_ns_ : shown_ns) += selected_ns[row];
  }
  if (shown_ns == 0) {
    folded_.assign(folded_.size(), false);
    folded_ns_ = 0;
  }
}

const FrameKeys& Report::functions() const {
  if (!functions_) functions_ = KeyByFunction(tables());
  return *functions_;
}

const FrameKeys& Report::lines() const {
  if (!lines_) lines_ = KeyByLine(tables());
  return *lines_;
}

bool Report::HasOwnCode() const {
  int64_t own_ns = 0;
  for (size_t id = 0; id < sites_.size(); ++id) {
    if (IsOwn(tables()[PlaceOf(tables().sites[id].stack)].frame)) own_ns += sites_[id].ns;
  }
  return own_ns > 0;
}

StackId Report::PlaceOf(StackId stack) const {
  if (places_.empty()) places_ = FindPlaces(tables(), own_);
  return places_[Index(stack)];
}

std::string_view Report::SourceLine(FrameId frame) const {
  return sources_.Line(tables()[tables()[frame].file], tables()[frame].line);
}

}  // namespace perfd
