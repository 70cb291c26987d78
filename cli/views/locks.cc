// Each lock's waiters and holders, and any cycles.
#include "cli/analysis/locks.h"

#include <fmt/ranges.h>

#include "base/units.h"
#include "cli/text/columns.h"
#include "cli/views/activity_table.h"
#include "cli/views/flat.h"
#include "cli/views/path.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

std::string LockName(const Tables& tables, const LockUse& lock) {
  const std::string subject = SubjectLabel(tables, tables[lock.site]);
  return subject.empty() ? "a lock of " + tables[tables[lock.process].name] : subject;
}

// Its owner at the end, if a thread was still stuck on it.
ThreadId OwnerOf(const Report& report, const LockUse& lock) {
  for (const StuckThread& thread : report.answer().hangs.stuck) {
    const SiteId site = thread.wait->sample->site;
    if (std::ranges::count(lock.sites, site, &SiteWeight::site) != 0)
      return report.tables()[site].owner;
  }
  return {};
}

// A holder is known by what it did while others waited, and by where it let go.
JsonObject LockJson(const Report& report, const LockUse& lock, WaitChains* chains) {
  const Tables& tables = report.tables();
  std::vector<std::string> waiters;
  for (const Activity& activity : GroupActivities(report, lock.sites, Grouping::kByPlace)) {
    waiters.push_back(FrameJson(tables, DescribeActivity(report, activity).place)
                          .Integer("waited_ns", activity.weight.ns)
                          .str());
  }
  const Activity all{lock.weight, lock.sites};
  std::vector<std::string> holders;
  for (const ChainLink& link : chains == nullptr ? std::vector<ChainLink>() : chains->Follow(all)) {
    if (link.depth != 0) continue;
    const ActivityText text = DescribeActivity(report, link.activity);
    holders.push_back(FrameJson(tables, text.place)
                          .Text("state", Name(text.state))
                          .TextOrNull("reason", Name(text.reason))
                          .Number("share", link.share)
                          .str());
  }
  const WakerText waker = DescribeWaker(report, all);
  const ThreadId owner = OwnerOf(report, lock);
  JsonObject row = JsonRow(LockName(tables, lock), lock.weight.ns, lock.weight.ns);
  row.TextOrNull("detail", tables[tables[lock.site].detail])
      .TextOrNull("variable", tables[tables[lock.site].variable])
      .Integer("pid", tables[lock.process].pid)
      .Integer("threads", lock.waiters)
      .Raw("owner_tid", owner == ThreadId{} ? "null" : std::to_string(tables[owner].tid))
      .Raw("waiters", JsonArray(waiters))
      .Raw("holders", JsonArray(holders))
      .Raw("released_at", waker.place == FrameId{} ? "null" : FrameJson(tables, waker.place).str());
  return row;
}

ViewOutput LocksJson(const Report& report, const std::vector<LockUse>& locks, WaitChains& chains) {
  const Tables& tables = report.tables();
  ViewOutput output;
  TotalNs rest_ns = report.whole().ns;
  for (const LockUse& lock : locks) {
    // Each chain has a fixed cost, which a million tiny rows must not each pay.
    const bool matters = lock.weight.ns >= locks.front().weight.ns / 1000;
    output.rows.push_back(LockJson(report, lock, matters ? &chains : nullptr).str());
    rest_ns -= lock.weight.ns;
  }
  if (rest_ns != 0) output.rows.push_back(JsonRow("[no lock]", rest_ns, rest_ns).str());
  std::vector<std::string> cycles;
  for (const std::vector<StuckThread>& cycle : report.answer().hangs.cycles) {
    std::vector<std::string> members;
    for (const StuckThread& thread : cycle) {
      const Site& site = tables[thread.wait->sample->site];
      members.push_back(FrameJson(tables, tables[report.PlaceOf(site.stack)].frame)
                            .Integer("tid", tables[thread.wait->sample->thread].tid)
                            .Text("lock", SubjectLabel(tables, site))
                            .Integer("owner_tid", tables[site.owner].tid)
                            .str());
    }
    cycles.push_back(JsonArray(members));
  }
  output.members.Raw("cycles", JsonArray(cycles));
  return output;
}

std::string LockText(const Report& report, const LockUse& lock, WaitChains& chains) {
  const Tables& tables = report.tables();
  std::string title =
      fmt::format("{} · {} waited {}", KeepEnd(LockName(tables, lock), 60),
                  Plural(lock.waiters, report.profile().of_tasks ? "task" : "thread"),
                  FormatDuration(lock.weight.ns));
  if (const ThreadId owner = OwnerOf(report, lock); owner != ThreadId{}) {
    title +=
        fmt::format(" · still held by {} (tid {})", ThreadLabel(tables, owner), tables[owner].tid);
  }
  const ActivityLayout layout{
      .rows = 4, .least_share = 0.02, .explained_rows = 2, .chain_links = 4};
  return report.terminal().Paragraph(title, Ink::kBold) +
         ActivityTable(report, GroupActivities(report, lock.sites, Grouping::kByPlace), lock.weight,
                       layout, chains);
}

}  // namespace

absl::StatusOr<ViewOutput> LocksView(const Report& report) {
  const std::vector<LockUse> locks = FindLocks(report);
  WaitChains chains(report);
  if (report.options().json) return LocksJson(report, locks, chains);
  if (locks.empty()) {
    return ViewOutput{"No thread waited for a lock. --view waits has queues and other waits.\n"};
  }
  std::vector<std::string> parts;
  for (const std::vector<StuckThread>& cycle : report.answer().hangs.cycles) {
    std::string ring = "Deadlock:";
    for (const StuckThread& thread : cycle) {
      const Sample& sample = *thread.wait->sample;
      ring += fmt::format(" tid {} wants {} ▸", report.tables()[sample.thread].tid,
                          SubjectLabel(report.tables(), report.tables()[sample.site]));
    }
    ring += fmt::format(" tid {}", report.tables()[cycle.front().wait->sample->thread].tid);
    parts.push_back(report.terminal().Paragraph(ring, Ink::kRed, 0, 2));
  }
  parts.push_back(StuckText(report, CauseWords(report), report.RowLimit(10), 12));
  size_t shown = std::min(locks.size(), report.RowLimit(10));
  while (report.options().rows == 0 && locks[shown - 1].weight.ns < locks.front().weight.ns / 100)
    --shown;
  for (const LockUse& lock : std::span(locks).first(shown))
    parts.push_back(LockText(report, lock, chains));
  if (shown < locks.size()) parts.push_back(Plural(locks.size() - shown, "more lock") + "\n");
  std::erase(parts, "");
  return ViewOutput{fmt::format("{}", fmt::join(parts, "\n"))};
}

}  // namespace perfd
