#include "cli/views/memory_chart.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/analysis/time_slices.h"

namespace perfd {
namespace {

constexpr size_t kChartRows = 8;
constexpr size_t kChartAxisColumns = 9;

}  // namespace

MemoryLevel PeakOf(const MemoryHistory& history) {
  return std::ranges::max(history.total, {}, &MemoryLevel::rss_bytes);
}

// Each column is the highest level in its time.
std::string MemoryChartText(const Report& report, const MemoryHistory& history) {
  constexpr std::string_view kEighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const Profile& profile = report.profile();
  const TimeSlices slices(profile, report.terminal().columns - kChartAxisColumns - 2);
  std::vector<int64_t> highest(slices.size());
  for (size_t i = 0; i < history.total.size(); ++i) {
    const MemoryLevel& level = history.total[i];
    const int64_t end_ns =
        i + 1 < history.total.size() ? history.total[i + 1].time_ns : profile.end_ns;
    slices.Spread(
        {level.time_ns, std::max<int64_t>(end_ns - level.time_ns, 1)},
        [&](size_t slice, int64_t) { highest[slice] = std::max(highest[slice], level.rss_bytes); });
  }
  const int64_t peak_bytes = PeakOf(history).rss_bytes;
  std::string text;
  for (int row = kChartRows - 1; row >= 0; --row) {
    std::string bars;
    for (const int64_t bytes : highest) {
      const int eighths = std::ceil(Share(bytes, peak_bytes) * kChartRows * 8);
      bars += kEighths[std::clamp(eighths - row * 8, 0, 8)];
    }
    bars.erase(bars.find_last_not_of(' ') + 1);
    const bool marked = (row + 1) % (kChartRows / 2) == 0;
    text += fmt::format(
        "{:>{}} {}{}\n", marked ? FormatSize(peak_bytes / kChartRows * (row + 1)) : "",
        kChartAxisColumns, marked ? "┤" : "│", report.terminal().Paint(bars, Ink::kBlue));
  }
  return text + fmt::format("{:{}}  {:<{}}{:>10}\n", "", kChartAxisColumns, "+0 s",
                            slices.size() - 10,
                            "+" + FormatDuration(slices.OffsetNs(slices.size())));
}

}  // namespace perfd
