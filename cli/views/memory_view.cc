// Resident memory over time, and what ran while it grew.
#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/units.h"
#include "cli/analysis/memory.h"
#include "cli/analysis/time_slices.h"
#include "cli/views/activity_text.h"
#include "cli/views/call_path.h"
#include "cli/views/flat.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

constexpr size_t kChartRows = 8;
constexpr size_t kChartAxisColumns = 9;
constexpr size_t kMemoryProcessRows = 5;

MemoryLevel PeakOf(const MemoryHistory& history) {
  return std::ranges::max(history.total, {}, &MemoryLevel::rss_bytes);
}

// Each column is the highest level in its time.
std::string ChartText(const Report& report, const MemoryHistory& history) {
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

std::string ProcessPeaksText(const Report& report, const MemoryHistory& history) {
  if (history.processes.size() < 2) return {};
  TextTable table({Fit::kRight, Fit::kRight, Fit::kKeepStart});
  table.Heading({"peak", "pid", "process"});
  const size_t shown = std::min(history.processes.size(), report.RowLimit(kMemoryProcessRows));
  for (const ProcessMemory& memory : std::span(history.processes).first(shown)) {
    const Process& process = report.tables()[memory.process];
    table.Add({FormatSize(memory.peak_bytes), std::to_string(process.pid),
               report.tables()[process.name]});
  }
  if (shown < history.processes.size()) {
    table.Add({"", "", {FormatCount(history.processes.size() - shown) + " more", Ink::kDim}});
  }
  return "\n" + table.Render(report.terminal());
}

std::string GrowthText(const Report& report, const MemoryHistory& history) {
  // Activities only rank and sum their weights, which here are bytes.
  std::vector<Weight> grown(history.grown_bytes.size());
  for (size_t id = 0; id < grown.size(); ++id) grown[id].ns = history.grown_bytes[id];
  const auto all_bytes = static_cast<int64_t>(Sum(grown).ns);
  if (all_bytes == 0) return "\nIt did not grow while the selected samples ran.\n";
  const std::vector<Activity> activities =
      GroupActivities(report, SitesWithWeight(grown), Grouping::kByPlace);
  TextTable table({Fit::kRight, Fit::kRight, Fit::kName, Fit::kLeft});
  for (const Activity& activity :
       std::span(activities).first(std::min(activities.size(), report.RowLimit(8)))) {
    const double share = Share(activity.weight.ns, all_bytes);
    if (share < 0.005 && report.options().rows == 0) break;
    const ActivityText text = DescribeActivity(report, activity);
    table.Add({Percent(share),
               FormatSize(static_cast<int64_t>(activity.weight.ns)),
               {text.function, Ink::kBold},
               text.location});
    const std::string_view source = report.SourceLine(text.place);
    if (!source.empty()) table.Note(2, {source, Ink::kDim});
    if (!text.entry.empty()) table.Note(2, "in " + text.entry);
    const std::string callers = CalledFrom(CallPath(
        report.tables(), report.PlaceOf(report.tables()[activity.sites.front().site].stack)));
    if (!callers.empty()) table.Note(2, callers);
  }
  return fmt::format("\nWhat ran while it grew, by {} in all\n{}", FormatSize(all_bytes),
                     table.Render(report.terminal()));
}

ViewOutput MemoryJson(const Report& report, const MemoryHistory& history) {
  const Tables& tables = report.tables();
  const FrameKeys& lines = report.lines();
  std::map<uint32_t, std::pair<int64_t, TotalNs>> bytes_and_ns;
  for (const auto& [site, weight] : SitesWithWeight(report.sites())) {
    auto& [bytes, ns] = bytes_and_ns[lines[tables[report.PlaceOf(tables[site].stack)].frame]];
    bytes += history.grown_bytes[Index(site)];
    ns += weight.ns;
  }
  std::multimap<std::pair<int64_t, TotalNs>, uint32_t, std::greater<>> ranked;
  for (const auto& [key, sums] : bytes_and_ns) ranked.emplace(sums, key);
  ViewOutput output;
  for (const auto& [sums, key] : ranked) {
    output.rows.push_back(JsonRow(lines.names[key], sums.second, sums.second)
                              .Integer("grown_bytes", sums.first)
                              .Merge(FrameJson(tables, lines.examples[key]))
                              .str());
  }
  std::vector<std::string> levels;
  levels.reserve(history.total.size());
  for (const MemoryLevel& level : history.total) {
    levels.push_back(
        JsonObject().Integer("time_ns", level.time_ns).Integer("rss_bytes", level.rss_bytes).str());
  }
  output.members.Integer("peak_rss_bytes", PeakOf(history).rss_bytes)
      .Raw("memory", JsonArray(levels, ",\n"));
  return output;
}

}  // namespace

absl::StatusOr<ViewOutput> MemoryView(const Report& report) {
  const MemoryHistory history = TraceMemory(report.profile());
  if (history.total.empty()) {
    return absl::FailedPreconditionError(
        "there are no memory readings here; the memory view needs a recording or the history");
  }
  if (report.options().json) return MemoryJson(report, history);
  const MemoryLevel peak = PeakOf(history);
  const std::string verdict =
      fmt::format("Resident memory peaked at {}, at +{}.", FormatSize(peak.rss_bytes),
                  FormatDuration(std::max<int64_t>(peak.time_ns - report.profile().begin_ns, 0)));
  return ViewOutput{fmt::format("{}\n{}{}{}", report.terminal().Paragraph(verdict, Ink::kBold),
                                ChartText(report, history), ProcessPeaksText(report, history),
                                GrowthText(report, history))};
}

}  // namespace perfd
