// Resident memory over time, and who holds it.
#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/views/activity_text.h"
#include "cli/views/call_path.h"
#include "cli/views/flat.h"
#include "cli/views/memory_chart.h"
#include "cli/views/memory_text.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

constexpr size_t kMemoryProcessRows = 5;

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

// For a recording that has followed no pages.
std::string GrowthText(const Report& report, const MemoryHistory& history) {
  const std::vector<int64_t> grown_bytes = GrownBytes(report.profile(), history);
  // Activities only rank and sum their weights, which here are bytes.
  std::vector<Weight> grown(grown_bytes.size());
  for (size_t id = 0; id < grown.size(); ++id) grown[id].ns = grown_bytes[id];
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
  return fmt::format(
      "\nWhat ran while it grew, by {} in all\n{}\n{}", FormatSize(all_bytes),
      table.Render(report.terminal()),
      report.terminal().Paragraph(
          "This counts memory that was freed again, too. Who holds memory is known "
          "only in a recording made on x86-64 without --no-memory, by a perfd after 0.1.0.",
          Ink::kDim));
}

struct LineMemory {
  MemoryHolder holder;
  int64_t grown_bytes = 0;
  TotalNs ns = 0;
};

std::vector<LineMemory> MemoryByLine(const Report& report, const MemoryHistory& history,
                                     const std::optional<HeldMemory>& held) {
  const std::vector<int64_t> grown_bytes = GrownBytes(report.profile(), history);
  std::vector<LineMemory> lines(report.lines().names.size());
  for (const auto& [site, weight] : SitesWithWeight(report.sites())) {
    const uint32_t key = PlaceKey(report, report.tables()[site].stack);
    lines[key].holder.line = key;
    lines[key].grown_bytes += grown_bytes[Index(site)];
    lines[key].ns += weight.ns;
  }
  if (held) {
    for (const MemoryHolder& holder : held->holders) lines[holder.line].holder = holder;
  }
  std::erase_if(lines,
                [](const LineMemory& it) { return it.ns == 0 && it.holder.site == SiteId{}; });
  std::ranges::stable_sort(lines, std::greater(), [](const LineMemory& it) {
    return std::tuple(it.holder.held_bytes, it.grown_bytes, it.ns);
  });
  return lines;
}

std::string MemoryRow(const Report& report, std::string_view name, const LineMemory& line,
                      bool followed, const JsonObject& place) {
  JsonObject row = JsonRow(name, line.ns, line.ns);
  const MemoryHolder& holder = line.holder;
  for (const auto& [key, bytes] : {std::pair("held_bytes", holder.held_bytes),
                                   {"touched_bytes", holder.touched_bytes},
                                   {"churned_bytes", holder.churned_bytes()},
                                   {"growth_bytes_per_second", holder.growth_bytes_per_second}}) {
    row.Raw(key, followed ? std::to_string(bytes) : "null");
  }
  std::vector<std::string> beneath;
  beneath.reserve(holder.beneath.size());
  for (const auto& [function, bytes] : holder.beneath) {
    beneath.push_back(JsonObject()
                          .Text("function", report.functions().names[function])
                          .Integer("held_bytes", bytes)
                          .str());
  }
  row.Raw("held_in", JsonArray(beneath));
  return row.Integer("grown_bytes", line.grown_bytes).Merge(place).str();
}

std::vector<std::string> MemoryRows(const Report& report, const MemoryHistory& history,
                                    const std::optional<HeldMemory>& held) {
  std::multimap<int64_t, std::string, std::greater<>> ranked;
  for (const LineMemory& line : MemoryByLine(report, history, held)) {
    const uint32_t key = line.holder.line;
    ranked.emplace(line.holder.held_bytes,
                   MemoryRow(report, report.lines().names[key], line, held.has_value(),
                             FrameJson(report.tables(), report.lines().examples[key])));
  }
  for (const OtherMemory& other : held ? OtherMemoryOf(*held) : std::vector<OtherMemory>()) {
    JsonObject place;
    place.Text("function", other.name).Raw("file", "null").Raw("line", "null").Text("module", "");
    ranked.emplace(other.bytes,
                   MemoryRow(report, other.name, {{.held_bytes = other.bytes}}, true, place));
  }
  std::vector<std::string> rows;
  for (auto& [bytes, row] : ranked) rows.push_back(std::move(row));
  return rows;
}

JsonObject MemoryMembers(const Report& report, const MemoryHistory& history,
                         const std::optional<HeldMemory>& held) {
  std::vector<std::string> levels;
  levels.reserve(history.total.size());
  for (const MemoryLevel& level : history.total) {
    levels.push_back(
        JsonObject().Integer("time_ns", level.time_ns).Integer("rss_bytes", level.rss_bytes).str());
  }
  std::vector<std::string> kills;
  for (const ProcessMemory& memory : history.processes) {
    if (!memory.readings.back().oom_killed) continue;
    const Process& process = report.tables()[memory.process];
    kills.push_back(JsonObject()
                        .Integer("pid", process.pid)
                        .Text("process", report.tables()[process.name])
                        .Integer("time_ns", memory.readings.back().time_ns)
                        .str());
  }
  JsonObject members;
  return members.Integer("peak_rss_bytes", PeakOf(history).rss_bytes)
      .Raw("held_at_ns", held ? std::to_string(held->time_ns) : "null")
      .Raw("oom_kills", JsonArray(kills))
      .Raw("memory", JsonArray(levels, ",\n"));
}

}  // namespace

absl::StatusOr<ViewOutput> MemoryView(const Report& report) {
  const MemoryHistory history = TraceMemory(report.profile());
  if (history.total.empty()) {
    return absl::FailedPreconditionError(report.profile().timed
                                             ? "the selection has no memory readings; widen it"
                                             : "this source has no memory readings; the memory "
                                               "view needs a recording or the history");
  }
  const std::optional<HeldMemory> held = FindHeldMemory(report, history, report.options().at_end);
  if (report.options().json) {
    return ViewOutput{.rows = MemoryRows(report, history, held),
                      .members = MemoryMembers(report, history, held)};
  }
  return ViewOutput{fmt::format(
      "{}\n{}{}{}", report.terminal().Paragraph(MemoryVerdict(report, history, held), Ink::kBold),
      MemoryChartText(report, history), ProcessPeaksText(report, history),
      held ? HoldersText(report, *held, history.processes.size() > 1)
           : GrowthText(report, history))};
}

}  // namespace perfd
