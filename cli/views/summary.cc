// The first screen: the verdict, then the evidence.
#include <fmt/core.h>

#include "base/units.h"
#include "cli/text/columns.h"
#include "cli/views/activity_table.h"
#include "cli/views/flat.h"
#include "cli/views/threads.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

std::string CausePhrase(const Report& report, const Activity& activity) {
  constexpr std::string_view kWaitingFor[] = {"waiting",
                                              "waiting for the disk",
                                              "waiting for the network",
                                              "waiting for a lock",
                                              "waiting on a pipe",
                                              "waiting for events",
                                              "sleeping",
                                              "waiting for a child process",
                                              "waiting for memory",
                                              "being stopped",
                                              "waiting"};
  const ActivityText text = DescribeActivity(report, activity);
  std::string cause = "running";
  if (text.state == State::kBlocked) cause = kWaitingFor[Index(text.reason)];
  if (text.state == State::kLost) cause = "events that were lost";
  if (!text.detail.empty()) cause += " (" + KeepEnd(text.detail, 80) + ")";
  if (text.state == State::kRunnable) {
    cause = text.what.ends_with(kThrottled)
                ? "waiting for a CPU, held back by the cgroup's CPU limit"
                : "waiting for a CPU that other threads held";
  } else if (text.state != State::kLost) {
    cause += (text.state == State::kRunning ? " in " : ", in ") + text.Where();
    if (text.state == State::kBlocked && !text.callers.empty()) cause += " ← " + text.callers;
  }
  return cause;
}

std::string VerdictText(const Report& report, const std::vector<Activity>& activities) {
  const auto share = [&](size_t i) { return Share(activities[i].weight.ns, report.whole().ns); };
  std::string text = fmt::format("{}{} of the time went to {}.",
                                 share(0) < 0.15 ? "No one cause stands out: " : "",
                                 Percent(share(0)), CausePhrase(report, activities[0]));
  // A busy machine is not the program's doing, so say what was.
  if (activities.size() > 1 &&
      report.tables()[activities[0].sites.front().site].state == State::kRunnable) {
    text += fmt::format(" {} went to {}.", Percent(share(1)), CausePhrase(report, activities[1]));
  }
  return report.terminal().Paragraph(text, Ink::kBold);
}

std::string PlacesText(const Report& report, const std::vector<Activity>& activities,
                       const ActivityLayout& layout, WaitChains& chains) {
  return fmt::format(
      "Where {} went, by {}\n{}", FormatDuration(report.whole().ns),
      report.HasOwnCode() ? "the deepest line of your code" : "the program's deepest named call",
      ActivityTable(report, activities, report.whole(), layout, chains));
}

// A thread that is stuck looks just like one that has no work, so say where each waits.
std::string IdleText(const Report& report) {
  if (report.folded_ns() < report.whole().ns / 100 + 1) return {};
  const std::vector<Weight> sites =
      WeighSites(report.profile(), [&](ThreadId thread) { return report.IsFolded(thread); });
  const std::vector<Activity> activities =
      GroupActivities(report, SitesWithWeight(sites), Grouping::kByPlace);
  TextTable table({Fit::kRight, Fit::kKeepStart});
  for (const Activity& activity :
       std::span(activities).first(std::min<size_t>(activities.size(), 3))) {
    if (activity.weight.ns < activities.front().weight.ns / 1000 + report.whole().ns / 100) break;
    const ActivityText text = DescribeActivity(report, activity);
    table.Add({FormatDuration(activity.weight.ns), {ActivityPhrase(text), Ink::kDim}});
  }
  return "\nWhere idle threads waited (--idle counts them in)\n" + table.Render(report.terminal());
}

std::vector<std::string> MineRows(const Report& report) {
  const Tables& tables = report.tables();
  const FrameKeys& lines = report.lines();
  std::vector<Cost> costs = CostByKey(tables, lines, report.Stacks());
  std::vector<StateTimes> by_state(costs.size());
  for (Cost& cost : costs) cost.self = {};
  for (const auto& [id, weight] : SitesWithWeight(report.sites())) {
    const uint32_t key = lines[tables[report.PlaceOf(tables[id].stack)].frame];
    costs[key].self += weight;
    by_state[key][Index(tables[id].state)] += weight.ns;
  }
  std::vector<std::string> rows;
  for (const uint32_t key : RankCosts(costs, /*by_self=*/true)) {
    const Cost& cost = costs[key];
    if (cost.self.ns == 0 && !report.IsOwn(lines.examples[key])) continue;
    JsonObject row = JsonRow(lines.names[key], cost.total.ns, cost.self.ns);
    row.Number("self_margin", ShareMargin(cost.self, report.whole()))
        .Merge(FrameJson(tables, lines.examples[key]))
        .Merge(StateTimesJson(by_state[key]));
    rows.push_back(row.str());
  }
  return rows;
}

std::vector<Activity> AllActivities(const Report& report) {
  return GroupActivities(report, SitesWithWeight(report.sites()), Grouping::kByPlace);
}

}  // namespace

absl::StatusOr<ViewOutput> MineView(const Report& report) {
  if (report.options().json) return ViewOutput{.rows = MineRows(report)};
  WaitChains chains(report);
  const ActivityLayout layout{report.RowLimit(20), report.options().rows == 0 ? 0.001 : 0, SIZE_MAX,
                              0.02, 3};
  return ViewOutput{PlacesText(report, AllActivities(report), layout, chains)};
}

absl::StatusOr<ViewOutput> SummaryView(const Report& report) {
  const bool has_own_code = report.HasOwnCode();
  if (report.options().json) return (has_own_code ? MineView : FunctionsView)(report);
  if (report.whole().ns == 0) return ViewOutput{};
  // Bare stacks of names have nothing to tell places by.
  if (!has_own_code && report.tables().modules.size() == 1) return FunctionsView(report);

  const std::vector<Activity> activities = AllActivities(report);
  WaitChains chains(report);
  const ActivityLayout layout{report.RowLimit(6), report.options().rows == 0 ? 0.004 : 0, 3, 0.04,
                              3};
  const std::string threads = report.profile().timed ? ThreadFamiliesText(report, 4) + "\n" : "";
  return ViewOutput{fmt::format("{}\n{}{}{}\n{}", VerdictText(report, activities), threads,
                                PlacesText(report, activities, layout, chains), IdleText(report),
                                FunctionsText(report, report.RowLimit(4)))};
}

}  // namespace perfd
