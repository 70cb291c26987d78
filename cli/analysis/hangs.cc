#include "cli/analysis/hangs.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/units.h"

namespace perfd {
namespace {

// A wait is a hang if it never ended, and lasted this long or this share of the profile.
constexpr int64_t kHangNs = 10 * kSecond;
constexpr double kHangShare = 0.4;
constexpr int64_t kShortestHangNs = 500 * kMillisecond;
// A thread that is killed in a wait has this long to die, or to be the last that is recorded.
constexpr int64_t kDyingNs = 50 * kMillisecond;

// The thread's last wait, if nothing but the end of the profile or of its process ended that.
std::optional<StuckThread> LastWaitOf(const Schedule& schedule, LaneId id) {
  const ThreadLane& lane = schedule[id];
  const Profile& profile = schedule.profile();
  const auto last = std::find_if(lane.waits.rbegin(), lane.waits.rend(), [](const Wait& wait) {
    return wait.blocked_ns() >= kMillisecond;
  });
  if (last == lane.waits.rend() || last->sample == nullptr) return std::nullopt;
  const Site& site = schedule.SiteOf(last->sample);
  const bool open = last->woken_ns >= profile.end_ns - kMillisecond;
  // Whoever lets go of a lock is in the same process, and no longer its owner.
  const bool killed = lane.exit_ns != 0 && lane.exit_ns >= profile.end_ns - kDyingNs &&
                      last->woken_ns >= lane.exit_ns - kDyingNs &&
                      (site.owner != ThreadId{} || last->waker == LaneId::kNone ||
                       (schedule[last->waker].main != lane.main && !schedule.EndsByExit(*last)));
  if (!open && !killed) return std::nullopt;
  // A wait that times out and is tried again is one wait.
  int64_t ns = last->blocked_ns();
  for (auto earlier = std::next(last); earlier != lane.waits.rend(); ++earlier) {
    if (earlier->blocked_ns() == 0) continue;
    const Site& before = schedule.SiteOf(earlier->sample);
    if (site.waits_for != WaitsFor::kLock || before.stack != site.stack ||
        before.waker != WakerKind::kTimer)
      break;
    ns += earlier->blocked_ns();
  }
  const int64_t least_ns =
      std::clamp<int64_t>(static_cast<int64_t>(kHangShare * (profile.end_ns - profile.begin_ns)),
                          kShortestHangNs, kHangNs);
  if (ns < least_ns) return std::nullopt;
  return StuckThread{id, &*last, ns,
                     site.owner == ThreadId{} ? LaneId::kNone : schedule.LaneOf(site.owner)};
}

// Whether only another of the recorded threads could end it.
bool IsInternal(const Tables& tables, const Site& site) {
  if (site.wait_kind == WaitKind::kPause) return false;
  return (site.reason == Reason::kLock && !IsFileLock(tables, site)) ||
         site.reason == Reason::kChild ||
         (site.reason == Reason::kPipe && site.wait_kind == WaitKind::kHeldUp);
}

// A reader of a connection may well be a subscriber, which waits for days.
bool IsStuck(const Site& site) {
  return site.wait_kind == WaitKind::kHeldUp && site.reason != Reason::kNetwork &&
         (site.reason != Reason::kPoll || site.waits_for == WaitsFor::kLock);
}

std::vector<std::vector<StuckThread>> FindCycles(const std::vector<StuckThread>& stuck) {
  std::map<LaneId, StuckThread> unvisited;
  for (const StuckThread& thread : stuck) unvisited[thread.lane] = thread;
  std::vector<std::vector<StuckThread>> cycles;
  while (!unvisited.empty()) {
    std::vector<StuckThread> trail;
    for (auto at = unvisited.begin(); at != unvisited.end();
         at = unvisited.find(trail.back().holder)) {
      trail.push_back(at->second);
      unvisited.erase(at);
    }
    const auto start = std::ranges::find(trail, trail.back().holder, &StuckThread::lane);
    if (start != trail.end()) cycles.emplace_back(start, trail.end());
  }
  return cycles;
}

}  // namespace

bool IsFileLock(const Tables& tables, const Site& site) {
  return site.reason == Reason::kLock && tables[site.detail].starts_with('/');
}

Hangs FindHangs(const Schedule& schedule) {
  Hangs hangs;
  std::vector<StuckThread> waiting;
  bool all_wait_inside = true;
  for (size_t id = 0; id < schedule.lanes().size(); ++id) {
    if (schedule.lanes()[id].end_ns < schedule.profile().end_ns - kDyingNs) continue;
    const std::optional<StuckThread> thread = LastWaitOf(schedule, static_cast<LaneId>(id));
    const Site& site = schedule.SiteOf(thread ? thread->wait->sample : nullptr);
    all_wait_inside = all_wait_inside && IsInternal(schedule.tables(), site);
    if (thread) waiting.push_back(*thread);
    if (IsStuck(site)) hangs.stuck.push_back(*thread);
  }
  hangs.standstill = all_wait_inside && !waiting.empty() && !schedule.profile().lacks_threads;
  if (hangs.standstill) hangs.stuck = std::move(waiting);
  // One that waits for workers is only behind the others.
  std::ranges::stable_sort(hangs.stuck, std::greater(), [&](const StuckThread& thread) {
    const Site& site = schedule.SiteOf(thread.wait->sample);
    return std::tuple(IsStuck(site), site.wait_kind != WaitKind::kForWorkers, thread.ns);
  });
  std::set<StringId> locks;
  for (const StuckThread& thread : hangs.stuck) {
    const Site& site = schedule.SiteOf(thread.wait->sample);
    if (site.waits_for == WaitsFor::kLock) locks.insert(site.detail);
  }
  hangs.mutual = locks.size() > 1 ||
                 (hangs.standstill && IsStuck(schedule.SiteOf(hangs.stuck.front().wait->sample)));
  hangs.cycles = FindCycles(hangs.stuck);
  return hangs;
}

}  // namespace perfd
