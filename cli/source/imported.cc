#include "cli/source/imported.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "base/utf8.h"
#include "cli/text/columns.h"
#include "cli/text/labels.h"
#include "proto/totals.h"

namespace perfd {
namespace {

// Real profiles make less than one row for each byte that they are stored in. One that repeats a
// long run of inlined frames, or packs a thousandfold, can make 100,000.
constexpr size_t kRowsOfAnyFile = 256 << 10;
constexpr size_t kRowsPerStoredByte = 16;

}  // namespace

TextLines::TextLines(std::string_view text)
    : rest_(text), line_end_(text.find('\n') == text.npos ? '\r' : '\n') {}

std::string_view TextLines::Next() {
  while (!rest_.empty()) {
    std::string_view line = rest_.substr(0, rest_.find(line_end_));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    ++number_;
    // Files that were joined end to end have one at each seam.
    line = WithoutByteOrderMark(line);
    line = line.substr(0, line.find_last_not_of("\r \t") + 1);
    if (!line.empty() && !Trimmed(line).starts_with('#')) return line;
  }
  return {};
}

absl::Status TextLines::ForEach(const std::function<absl::Status(std::string_view)>& visit) {
  for (std::string_view line = Next(); !line.empty(); line = Next()) {
    if (const absl::Status status = visit(line); !status.ok()) {
      return WithContext(status, fmt::format("line {}", number_));
    }
  }
  return absl::OkStatus();
}

std::string_view Trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::string Excerpt(std::string_view line) {
  return KeepEnd(ValidUtf8(line.substr(line.size() - std::min<size_t>(line.size(), 200))), 40);
}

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

ImportedTotals::ImportedTotals(const ImportedFile& file, const Tables& tables)
    : tables_(tables),
      rows_before_(tables.Rows()),
      most_rows_(
          std::min(kMaxImportRows, kRowsOfAnyFile + kRowsPerStoredByte * file.stored_bytes)) {}

absl::Status ImportedTotals::Add(const Total& total) {
  const auto [place, is_new] = places_.try_emplace({total.thread, total.site}, totals_.size());
  if (is_new) totals_.push_back({total.thread, total.site});
  Total& sum = totals_[place->second];
  Accumulate(sum, total);
  if (sum.weight_ns < kMaxImportedNs) return CheckSize();
  return absl::OutOfRangeError("the sum of one stack's values is too large");
}

absl::Status ImportedTotals::CheckSize(size_t other_rows) const {
  if (tables_.Rows() - rows_before_ + other_rows <= most_rows_) return absl::OkStatus();
  return absl::ResourceExhaustedError(fmt::format(
      "it has more than {} names and distinct calls, the limit for a file of its size; if it is "
      "genuine, unpack or split it",
      FormatCount(most_rows_)));
}

}  // namespace perfd
