// Thread time by state and by the deepest line of the user's code.
#include <fmt/format.h>

#include "base/units.h"
#include "cli/views/activity_table.h"
#include "cli/views/flat.h"
#include "cli/views/threads.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

std::string IdleText(const Report& report) {
  if (report.folded_ns() < report.whole().ns / 100 + 1) return {};
  const auto folded = [&](ThreadId thread) { return report.IsFolded(thread); };
  return "\nWhere idle threads waited (--idle counts them in)\n" +
         PlainActivityTable(report, WeighSites(report.profile(), folded), 3);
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

}  // namespace

absl::StatusOr<ViewOutput> MineView(const Report& report) {
  if (report.options().json) return ViewOutput{.rows = MineRows(report)};
  WaitChains chains(report);
  const ActivityLayout layout{report.RowLimit(20), report.options().rows == 0 ? 0.001 : 0, SIZE_MAX,
                              0.02, 3};
  const std::vector<Activity> activities =
      GroupActivities(report, SitesWithWeight(report.sites()), Grouping::kByPlace);
  return ViewOutput{fmt::format(
      "The threads' time, {} in all, by {}\n{}{}", FormatDuration(report.whole().ns),
      report.HasOwnCode() ? "the deepest line of your code" : "the program's deepest named call",
      ActivityTable(report, activities, report.whole(), layout, chains), IdleText(report))};
}

}  // namespace perfd
