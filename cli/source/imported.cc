#include "cli/source/imported.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/units.h"
#include "cli/text/labels.h"

namespace perfd {

Frame ImportedFrame(std::string_view function, TableBuilder& builder) {
  Frame frame{.function = builder.Add(function)};
  if (function.starts_with("syscall:")) frame.role = FrameRole::kSystemCall;
  if (function == kNoStackLabel) frame.role = FrameRole::kMarker;
  // The suffix is the flame graph scripts' mark for the kernel.
  if (frame.role == FrameRole::kSystemCall || function.ends_with("_[k]")) {
    frame.kind = FrameKind::kKernel;
  }
  return frame;
}

bool ReadStateLabel(std::string_view label, Site& site, TableBuilder& builder) {
  const size_t colon = label.find(": ");
  const std::string_view why = colon == label.npos ? "" : label.substr(colon + 2);
  const auto* state = std::ranges::find(kStateNames, label.substr(0, colon));
  const auto* reason = std::ranges::find(kReasonNames, why);
  if (state == std::end(kStateNames)) return false;
  site.state = static_cast<State>(state - kStateNames);
  if (why == kThrottled) site.detail = builder.Add(why);
  if (site.state == State::kBlocked) {
    site.reason = reason == std::end(kReasonNames) || why.empty()
                      ? Reason::kOther
                      : static_cast<Reason>(reason - kReasonNames);
  }
  return true;
}

bool ReadMarkerLabel(std::string_view label, Site& site) {
  if (label == kUnsampledLabel) site.cut = Cut::kUnsampled;
  if (label == kLostLabel) site.cut = Cut::kLost;
  if (label == kCutLabel) site.cut = Cut::kUnreadable;
  return label == kUnsampledLabel || label == kLostLabel || label == kCutLabel;
}

std::string UnitlessNotice(int64_t count_ns) {
  return fmt::format("counts without a unit are taken as {} each; --count-unit sets that",
                     FormatDuration(count_ns));
}

size_t ImportBudget::Rows() const {
  return tables_.strings.size() + tables_.frames.size() + tables_.stacks.size() +
         tables_.threads.size();
}

absl::Status ImportBudget::Check(size_t other_rows) const {
  if (Rows() - rows_before_ + other_rows <= kMaxImportRows) return absl::OkStatus();
  return absl::ResourceExhaustedError(fmt::format(
      "more than the limit of {} samples, names and distinct calls", FormatCount(kMaxImportRows)));
}

}  // namespace perfd
