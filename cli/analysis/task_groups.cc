#include "cli/analysis/task_groups.h"

namespace perfd {

TaskKind KindOf(const Tables& tables, ThreadId task) {
  const Task& row = tables[tables[task].task];
  return {tables[tables[task].process].name, row.function, row.created_at};
}

uint32_t TaskActivities::IndexOf(const Tables& tables, ThreadId task, SiteId site) const {
  const auto found = indexes.find({KindOf(tables, task), site});
  return found == indexes.end() || !tables.IsTask(task) ? kNone : found->second;
}

TaskActivities GroupTasks(const Breakdown& breakdown, const std::function<bool(ThreadId)>& keep) {
  const Tables& tables = breakdown.tables();
  TaskActivities result;
  absl::flat_hash_map<std::tuple<TaskKind, uint32_t, Reason, WaitsFor, WaitKind>, uint32_t> groups;
  const auto group_of = [&](const TaskKind& kind, const Site& site) {
    const FrameId place = tables[breakdown.PlaceOf(site.stack)].frame;
    const uint32_t key =
        (site.state == State::kBlocked ? breakdown.lines() : breakdown.functions())[place];
    return groups
        .try_emplace({kind, key, site.reason, site.waits_for, site.wait_kind}, groups.size())
        .first->second;
  };
  std::vector<TimeByKey<SiteId>> sites;
  std::vector<TimeByKey<StringId>> details;
  breakdown.profile().ForEachTotal([&](const Total& total) {
    if (!tables.IsTask(total.thread) || (keep && !keep(total.thread))) return;
    const TaskKind kind = KindOf(tables, total.thread);
    const auto [index, is_new] = result.indexes.try_emplace({kind, total.site});
    if (is_new) index->second = group_of(kind, tables[total.site]);
    if (index->second == result.all.size()) result.all.push_back({kind, total.thread});
    TaskActivity& activity = result.all[index->second];
    activity.weight += {total.weight_ns, total.variance};
    if (breakdown.profile().IsIdle(total.thread)) activity.idle_ns += total.weight_ns;
    sites.resize(result.all.size());
    details.resize(result.all.size());
    sites[index->second].Add(total.site, total.weight_ns);
    details[index->second].Add(tables[total.site].detail, total.weight_ns);
  });
  for (size_t i = 0; i < result.all.size(); ++i) {
    const auto [detail, share] = details[i].Top();
    for (const auto& site : sites[i].Ranked()) {
      result.all[i].site = site.key;
      if (tables[site.key].detail == detail) break;
    }
    result.all[i].one_peer = share > 0.5;
  }
  return result;
}

}  // namespace perfd
