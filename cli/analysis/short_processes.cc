#include "cli/analysis/short_processes.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/units.h"
#include "cli/analysis/aggregate.h"

namespace perfd {
namespace {

constexpr int64_t kLongestShortLifeNs = 30 * kMillisecond;
constexpr size_t kFewestProcesses = 50;
constexpr double kMajority = 0.5;

}  // namespace

std::optional<ShortProcesses> FindShortProcesses(const Schedule& schedule,
                                                 const std::vector<Charge>& path) {
  const auto is_short = [&](LaneId main) {
    return schedule[main].exit_ns != 0 &&
           schedule[main].exit_ns - schedule[main].begin_ns < kLongestShortLifeNs;
  };
  ShortProcesses found;
  TotalNs path_ns = 0;
  for (const Charge& charge : path) {
    path_ns += charge.own_ns;
    if (is_short(schedule[schedule.LaneOf(charge.thread)].main)) found.ns += charge.own_ns;
  }
  std::set<LaneId> mains;
  for (const ThreadLane& lane : schedule.lanes()) {
    if (lane.end_ns != 0 && is_short(lane.main)) mains.insert(lane.main);
  }
  found.count = mains.size();
  if (found.count < kFewestProcesses || Share(found.ns, path_ns) < kMajority) return std::nullopt;

  const Tables& tables = schedule.tables();
  std::map<StringId, size_t> programs;
  TimeByKey<ThreadId> starters;
  for (const LaneId main : mains) {
    ++programs[ProgramOf(tables, schedule[main].thread)];
    const LaneId creator = schedule[main].creator;
    if (creator != LaneId::kNone && !is_short(schedule[creator].main)) {
      starters.Add(schedule[creator].thread, 1);
    }
  }
  found.programs.assign(programs.begin(), programs.end());
  std::ranges::stable_sort(found.programs, std::greater(), &std::pair<StringId, size_t>::second);
  if (const auto [thread, share] = starters.Top(); share > kMajority) found.starter = thread;
  return found;
}

}  // namespace perfd
