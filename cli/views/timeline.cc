#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/analysis/threads.h"
#include "cli/analysis/time_slices.h"
#include "cli/text/columns.h"
#include "cli/views/activity_text.h"
#include "cli/views/threads.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

constexpr size_t kLaneLabelColumns = 24;
constexpr size_t kTimelineLanes = 24;
constexpr size_t kTimelineStretches = 10;
constexpr size_t kTimelineJsonRows = 100;

std::string LaneText(const Terminal& terminal, const std::vector<StateTimes>& lane) {
  std::string text;
  for (const StateTimes& times : lane) {
    const size_t state = std::ranges::max_element(times) - times.begin();
    text += times[state] == 0
                ? " "
                : terminal.Paint(kStateGlyphs[state], InkOf(static_cast<State>(state)));
  }
  return text;
}

std::string LanesText(const Report& report) {
  const Tables& tables = report.tables();
  const TimeSlices slices(report.profile(), report.terminal().columns - kLaneLabelColumns - 1);
  std::vector<TotalLedger> threads = SelectedLedgers(report.profile());
  std::erase_if(threads, [&](const TotalLedger& ledger) { return report.IsFolded(ledger.thread); });
  std::ranges::stable_sort(threads, std::greater(), &TotalLedger::running_ns);
  const size_t left_out =
      threads.size() - std::min(threads.size(), report.RowLimit(kTimelineLanes));
  threads.resize(threads.size() - left_out);
  std::ranges::stable_sort(threads, {}, [&](auto& ledger) { return tables[ledger.thread].tid; });

  ThreadIdentities identities(tables);
  std::vector<std::vector<StateTimes>> lanes(tables.threads.size());
  for (const TotalLedger& ledger : threads) lanes[identities(ledger.thread)].resize(slices.size());
  for (const Sample& sample : report.profile().samples) {
    std::vector<StateTimes>& lane = lanes[identities(sample.thread)];
    const size_t state = Index(tables[sample.site].state);
    if (!lane.empty()) slices.Spread(sample, [&](size_t i, int64_t ns) { lane[i][state] += ns; });
  }

  std::string text =
      fmt::format("{:<{}} {:<{}}{:>10}\n", "", kLaneLabelColumns, "+0 s", slices.size() - 10,
                  "+" + FormatDuration(slices.OffsetNs(slices.size())));
  for (const TotalLedger& ledger : threads) {
    const std::string name = KeepStart(Printable(ThreadLabel(tables, ledger.thread)), 16);
    text += fmt::format("{}{:>{}} {}\n", name, tables.NumberOf(tables[ledger.thread]) % 10'000'000,
                        kLaneLabelColumns - Columns(name),
                        LaneText(report.terminal(), lanes[identities(ledger.thread)]));
  }
  const std::string more = left_out == 0 ? "" : " · " + Plural(left_out, "more thread");
  return text + report.terminal().Paragraph("█ running · ▒ runnable · ░ blocked" + more, Ink::kDim,
                                            kLaneLabelColumns + 1);
}

std::string StretchesText(const Report& report) {
  const TimeSlices slices(report.profile(), kTimelineStretches);
  const std::vector<Activity> activities =
      GroupActivities(report, SitesWithWeight(report.sites()), Grouping::kByPlace);
  std::vector<uint32_t> of_site(report.sites().size());
  for (size_t i = 0; i < activities.size(); ++i) {
    for (const SiteWeight& entry : activities[i].sites) of_site[Index(entry.site)] = i;
  }
  std::vector times(slices.size(), std::vector<TotalNs>(activities.size()));
  for (const Sample& sample : report.profile().samples) {
    if (report.IsFolded(sample.thread)) continue;
    const size_t activity = of_site[Index(sample.site)];
    slices.Spread(sample, [&](size_t slice, int64_t ns) { times[slice][activity] += ns; });
  }
  TextTable table({Fit::kRight, Fit::kRight, Fit::kKeepStart, Fit::kName, Fit::kLeft});
  table.Heading({"from", "", "the largest use of time"});
  for (size_t slice = 0; slice < slices.size(); ++slice) {
    const auto most = std::ranges::max_element(times[slice]);
    if (*most == 0) continue;
    const ActivityText text = DescribeActivity(report, activities[most - times[slice].begin()]);
    table.Add({"+" + FormatDuration(slices.OffsetNs(slice)),
               Percent(Share(*most, std::reduce(times[slice].begin(), times[slice].end()))),
               {text.what + " " + KeepEnd(text.detail, 32), InkOf(text.state)},
               text.place_share < 0.5 ? "" : text.function,
               text.place_share < 0.5 ? "" : text.location});
  }
  return table.Render(report.terminal());
}

std::vector<std::string> TimelineRows(const Report& report) {
  const TimeSlices slices(report.profile(), kTimelineJsonRows);
  std::vector<StateTimes> times(slices.size());
  for (const Sample& sample : report.profile().samples) {
    const size_t state = Index(report.tables()[sample.site].state);
    slices.Spread(sample, [&](size_t slice, int64_t ns) { times[slice][state] += ns; });
  }
  std::vector<std::string> rows;
  for (size_t slice = 0; slice < slices.size(); ++slice) {
    const TotalNs ns = std::reduce(times[slice].begin(), times[slice].end());
    JsonObject row = JsonRow("+" + FormatDuration(slices.OffsetNs(slice)), ns, ns);
    row.Integer("begin_ns", report.profile().begin_ns + slices.OffsetNs(slice));
    rows.push_back(row.Merge(StateTimesJson(times[slice])).str());
  }
  return rows;
}

}  // namespace

absl::StatusOr<ViewOutput> TimelineView(const Report& report) {
  if (!report.profile().timed) {
    return absl::FailedPreconditionError(
        "this source has totals but no instants; the timeline needs a recording");
  }
  if (report.options().json) return ViewOutput{.rows = TimelineRows(report)};
  if (report.whole().ns == 0) return ViewOutput{};
  return ViewOutput{LanesText(report) + "\n" + StretchesText(report)};
}

}  // namespace perfd
