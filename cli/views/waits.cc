#include <fmt/format.h>

#include "base/units.h"
#include "cli/views/activity_table.h"
#include "cli/views/flat.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

JsonObject ActivityJson(const Report& report, const Activity& activity, const ActivityText& text) {
  const Tables& tables = report.tables();
  TimeByKey<StringId> details;
  for (const auto& [site, weight] : activity.sites) details.Add(tables[site].detail, weight.ns);
  JsonObject object;
  object.Text("state", Name(text.state))
      .TextOrNull("reason", Name(text.reason))
      .TextOrNull("waits_for", WaitsForName(tables[activity.sites.front().site]))
      .TextOrNull("wait_kind", Name(tables[activity.sites.front().site].wait_kind))
      .TextOrNull("detail", tables[details.Top().key])
      .TextOrNull("call", text.call)
      .Merge(FrameJson(tables, text.place))
      .Number("place_share", text.place_share);
  const WakerText waker = DescribeWaker(report, activity);
  if (text.state == State::kBlocked && waker.kind != WakerKind::kUnknown) {
    JsonObject who;
    who.Text("kind", Name(waker.kind));
    if (waker.kind == WakerKind::kThread) who.Text("thread", waker.who);
    if (waker.place != FrameId{}) who.Merge(FrameJson(tables, waker.place));
    object.Raw("waker", who.str());
  }
  return object;
}

std::string WaitRow(const Report& report, const Activity& activity, WaitChains& chains) {
  std::vector<std::string> links;
  // Each chain has a fixed cost, which a million tiny rows must not each pay.
  if (activity.weight.ns >= report.whole().ns / 10000) {
    for (const ChainLink& link : chains.Follow(activity)) {
      links.push_back(ActivityJson(report, link.activity, DescribeActivity(report, link.activity))
                          .Number("share", link.share)
                          .Integer("depth", link.depth)
                          .str());
    }
  }
  const ActivityText text = DescribeActivity(report, activity);
  return JsonRow(ActivityPhrase(text), activity.weight.ns, activity.weight.ns)
      .Merge(ActivityJson(report, activity, text))
      .Raw("chain", JsonArray(links))
      .str();
}

std::string ReasonsText(const Report& report, const std::vector<Activity>& activities) {
  TimeByKey<std::string> reasons;
  TotalNs waiting_ns = 0;
  for (const Activity& activity : activities) {
    const Site& site = report.tables()[activity.sites.front().site];
    reasons.Add(DoingLabel(report.tables(), site), activity.weight.ns);
    waiting_ns += activity.weight.ns;
  }
  const double waiting = Share(waiting_ns, report.whole().ns);
  std::string text =
      fmt::format("Waiting took {} of {}", Percent(waiting), FormatDuration(report.whole().ns));
  for (const auto& [reason, share] : reasons.Ranked()) {
    if (share >= 0.001) text += fmt::format(" · {} {}", Percent(share * waiting), reason);
  }
  return report.terminal().Paragraph(text);
}

}  // namespace

absl::StatusOr<ViewOutput> WaitsView(const Report& report) {
  std::vector<SiteWeight> waits = SitesWithWeight(report.sites());
  TotalNs running_ns = 0;
  std::erase_if(waits, [&](const SiteWeight& entry) {
    const bool running = report.tables()[entry.site].state == State::kRunning;
    if (running) running_ns += entry.weight.ns;
    return running;
  });
  const std::vector<Activity> activities = GroupActivities(report, waits, Grouping::kByWaker);
  WaitChains chains(report);
  ViewOutput output;
  if (!report.options().json) {
    const ActivityLayout layout{report.RowLimit(12), report.options().rows == 0 ? 0.001 : 0,
                                SIZE_MAX, 0, 6};
    output.text = ReasonsText(report, activities) + "\n" +
                  ActivityTable(report, activities, report.whole(), layout, chains);
    return output;
  }
  for (const Activity& activity : activities) {
    output.rows.push_back(WaitRow(report, activity, chains));
  }
  if (running_ns != 0) {
    output.rows.push_back(
        JsonRow("[running]", running_ns, running_ns).Text("state", "running").str());
  }
  return output;
}

}  // namespace perfd
