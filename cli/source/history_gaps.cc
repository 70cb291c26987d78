#include "cli/source/history_gaps.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"

namespace perfd {

std::vector<TimeWindow> FindGaps(std::vector<TimeWindow> segments, TimeWindow window) {
  constexpr int64_t kShortestGapNs = 10 * kMillisecond;
  std::vector<TimeWindow> gaps;
  if (segments.empty()) return gaps;
  std::ranges::sort(segments, {}, &TimeWindow::begin_ns);
  int64_t covered_ns = std::max(segments.front().begin_ns, window.begin_ns);
  segments.push_back({window.end_ns, window.end_ns});
  for (const TimeWindow& segment : segments) {
    const int64_t end_ns = std::min(segment.begin_ns, window.end_ns);
    if (end_ns - covered_ns >= kShortestGapNs) gaps.push_back({covered_ns, end_ns});
    covered_ns = std::max(covered_ns, segment.end_ns);
  }
  return gaps;
}

Warnings DescribeGaps(std::vector<TimeWindow> gaps) {
  constexpr size_t kMostListed = 5;
  const auto length_ns = [](const TimeWindow& gap) { return gap.end_ns - gap.begin_ns; };
  std::ranges::stable_sort(gaps, std::greater(), length_ns);
  const auto rest = gaps.begin() + std::min(gaps.size(), kMostListed);
  std::ranges::sort(gaps.begin(), rest, {}, &TimeWindow::begin_ns);
  Warnings lines;
  for (auto gap = gaps.begin(); gap != rest; ++gap) {
    lines.push_back(fmt::format(
        "history is missing from {} to {} ({}): perfd was not capturing, or could not write; see "
        "`perfd-ctl status` and the daemon's log",
        FormatTime(gap->begin_ns), FormatTime(gap->end_ns), FormatDuration(length_ns(*gap))));
  }
  if (rest != gaps.end()) {
    lines.push_back(fmt::format("history has {} more, of {} in all",
                                Plural(gaps.end() - rest, "shorter gap"),
                                FormatDuration(LengthNs({rest, gaps.end()}))));
  }
  return lines;
}

int64_t LengthNs(const std::vector<TimeWindow>& gaps) {
  int64_t ns = 0;
  for (const TimeWindow& gap : gaps) ns += gap.end_ns - gap.begin_ns;
  return ns;
}

}  // namespace perfd
