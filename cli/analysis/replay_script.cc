// Turns a schedule into steps and events.
#include <algorithm>

#include "base/units.h"
#include "cli/analysis/replay.h"

namespace perfd {
namespace {

using StepKind = ReplayStep::Kind;

// The most that it takes an idle CPU to start a thread. Any more was queueing, which is replayed.
constexpr int64_t kWakeLatencyNs = 100 * kMicrosecond;
// A thread that ended this long before its process was not simply killed with it.
constexpr int64_t kEndedByItselfNs = kMillisecond;
// A parent that has reaped this many children at one place is running a pool of them.
constexpr uint32_t kFewestPoolWaits = 3;

class ScriptWriter {
 public:
  ScriptWriter(const Schedule& schedule, const TimedJob& job)
      : schedule_(schedule),
        job_(job),
        cues_(schedule.lanes().size()),
        children_(schedule.lanes().size()),
        joins_(schedule.lanes().size()) {
    // The first events are each thread's birth, its end, and the end of any of its children.
    script_.events = static_cast<uint32_t>(3 * cues_.size());
    script_.cpus = schedule.cpus();
    script_.last_thread = Index(job.lane);
    script_.threads.resize(cues_.size());
  }

  Script Write() && {
    for (size_t id = 0; id < cues_.size(); ++id) {
      for (const Wait& wait : schedule_.lanes()[id].waits) {
        const LaneId child = ChildThatEnds(static_cast<LaneId>(id), wait);
        if (child != LaneId::kNone) joins_[Index(child)] = &wait;
      }
    }
    for (size_t id = 0; id < cues_.size(); ++id) {
      if (TakesPart(static_cast<LaneId>(id))) AddLife(static_cast<LaneId>(id));
    }
    for (size_t id = 0; id < cues_.size(); ++id) {
      std::ranges::sort(children_[id], {}, [&](LaneId child) { return schedule_[child].end_ns; });
      if (TakesPart(static_cast<LaneId>(id))) AddWaits(static_cast<LaneId>(id));
    }
    for (size_t id = 0; id < cues_.size(); ++id) {
      if (TakesPart(static_cast<LaneId>(id))) WriteThread(static_cast<LaneId>(id));
    }
    return std::move(script_);
  }

 private:
  // A step that a thread takes at a recorded time.
  struct Cue {
    int64_t time_ns = 0;
    ReplayStep step;
  };

  static uint32_t BirthOf(LaneId lane) { return static_cast<uint32_t>(3 * Index(lane)); }
  static uint32_t EndOf(LaneId lane) { return BirthOf(lane) + 1; }
  static uint32_t ChildEndOf(LaneId lane) { return BirthOf(lane) + 2; }

  bool TakesPart(LaneId id) const {
    return id != LaneId::kNone && schedule_[id].end_ns > job_.begin_ns &&
           schedule_[id].begin_ns < job_.end_ns;
  }

  void Signal(LaneId lane, int64_t time_ns, uint32_t event) {
    cues_[Index(lane)].push_back(
        {std::min(time_ns, schedule_[lane].end_ns), {StepKind::kSignal, event}});
  }
  void Await(LaneId lane, int64_t time_ns, uint32_t event, int64_t count = 1) {
    cues_[Index(lane)].push_back({time_ns, {StepKind::kAwait, event, nullptr, count}});
  }

  void AddLife(LaneId id) {
    const ThreadLane& lane = schedule_[id];
    Signal(id, lane.end_ns, EndOf(id));
    if (id == job_.lane || !TakesPart(lane.creator)) return;
    Signal(lane.creator, lane.begin_ns, BirthOf(id));
    Await(id, INT64_MIN, BirthOf(id));
    const ThreadLane& parent = schedule_[lane.creator];
    const int64_t exit_ns =
        parent.exit_ns == 0 ? parent.end_ns : std::min(parent.exit_ns, parent.end_ns);
    const Wait* join = joins_[Index(id)];
    if ((lane.end_ns > exit_ns - kEndedByItselfNs && join == nullptr) || IsHeartbeat(lane, join))
      return;
    children_[Index(lane.creator)].push_back(id);
    Signal(id, lane.end_ns, ChildEndOf(lane.creator));
  }

  // It sleeps in a loop until it is told to stop, which leaves no edge.
  bool IsHeartbeat(const ThreadLane& lane, const Wait* join) const {
    const auto last = std::find_if(lane.waits.rbegin(), lane.waits.rend(), [&](const Wait& wait) {
      return schedule_.SiteOf(wait.sample).wait_kind == WaitKind::kPause;
    });
    return lane.main == schedule_[lane.creator].main && last != lane.waits.rend() &&
           last->series_length >= kFewestPoolWaits &&
           last->series_ns > 0.9 * (lane.end_ns - lane.begin_ns) &&
           job_.end_ns - lane.end_ns < (job_.end_ns - job_.begin_ns) / 10 &&
           (join == nullptr || join->blocked_ns() < 2 * last->blocked_ns());
  }

  // A child that ended without its parent having to wait left no edge, but would have been waited
  // for: at the parent's next wait for a child, or else at its end.
  void AddWaits(LaneId id) {
    const ThreadLane& lane = schedule_[id];
    const std::vector<LaneId>& children = children_[Index(id)];
    size_t awaited = 0;
    const auto await_children = [&](int64_t time_ns, int64_t ended_by_ns, bool any) {
      for (; awaited < children.size() && schedule_[children[awaited]].end_ns <= ended_by_ns;
           ++awaited) {
        if (!any) Await(id, time_ns, EndOf(children[awaited]));
      }
      Await(id, time_ns, ChildEndOf(id), static_cast<int64_t>(awaited));
    };
    const size_t reaps = std::ranges::count_if(
        lane.waits, [&](const Wait& wait) { return ChildThatEnds(id, wait) != LaneId::kNone; });
    std::optional<uint32_t> arrived_before;
    for (const Wait& wait : lane.waits) {
      if (wait.blocked_ns() == 0) continue;
      const Site& site = schedule_.SiteOf(wait.sample);
      if (const LaneId child = ChildThatEnds(id, wait); child != LaneId::kNone) {
        await_children(wait.begin_ns, schedule_[child].end_ns,
                       site.reason != Reason::kLock && reaps >= kFewestPoolWaits);
      } else if (TakesPart(wait.waker)) {
        AddEdge(id, wait, arrived_before);
      } else if (wait.awaited == LaneId::kNone) {  // or it only polls, and the last poll waits
        cues_[Index(id)].push_back(
            {wait.begin_ns, {StepKind::kDelay, 0, wait.sample, wait.blocked_ns()}});
      }
      cues_[Index(id)].push_back(
          {wait.begin_ns,
           {StepKind::kDelay, 0, TakesPart(wait.waker) ? nullptr : wait.sample, LatencyOf(wait)}});
    }
    await_children(lane.end_ns - 1, INT64_MAX, /*any=*/false);
  }

  // After the disk, it is the kernel's own threads that are in the way, and they go when it does.
  int64_t LatencyOf(const Wait& wait) const {
    const bool disk = schedule_.SiteOf(wait.sample).reason == Reason::kDisk;
    return std::min(wait.end_ns - wait.woken_ns, disk ? INT64_MAX : kWakeLatencyNs);
  }

  LaneId ChildThatEnds(LaneId parent, const Wait& wait) const {
    if (!schedule_.EndsByExit(wait)) return LaneId::kNone;
    const LaneId main = schedule_[wait.waker].main;
    const LaneId child = main == schedule_[parent].main ? wait.waker : main;
    const bool has_ended = schedule_[child].end_ns <= schedule_[wait.waker].end_ns;
    return has_ended && schedule_[child].creator == parent ? child : LaneId::kNone;
  }

  // The last to reach a barrier also needs the others to be there. One that wakes a queue's waiter
  // may run ahead of it, but only by one round.
  void AddEdge(LaneId id, const Wait& wait, std::optional<uint32_t>& arrived_before) {
    const LaneId waker = schedule_.StandInAtExit(wait.waker, wait.woken_ns);
    const WaitsFor what = schedule_.SiteOf(wait.sample).waits_for;
    if (what == WaitsFor::kBarrier || what == WaitsFor::kQueue) {
      const uint32_t arrived = script_.events++;
      Signal(id, wait.begin_ns, arrived);
      const std::optional<uint32_t> before = std::exchange(arrived_before, arrived);
      if (const auto needed = what == WaitsFor::kBarrier ? arrived : before) {
        Await(waker, wait.woken_ns, *needed);
      }
    }
    if (waker == id) return;
    const uint32_t woken = script_.events++;
    Signal(waker, wait.woken_ns, woken);
    Await(id, wait.begin_ns, woken);
  }

  void WriteThread(LaneId id) {
    const ThreadLane& lane = schedule_[id];
    std::vector<Cue>& cues = cues_[Index(id)];
    std::ranges::stable_sort(cues, {}, &Cue::time_ns);
    std::vector<ReplayStep>& steps = script_.threads[Index(id)];
    int64_t now_ns = std::max(lane.begin_ns, job_.begin_ns);
    auto wait = lane.waits.begin();
    for (const Cue& cue : cues) {
      while (now_ns < cue.time_ns) {
        if (wait != lane.waits.end() && wait->begin_ns <= now_ns) {
          now_ns = std::max(now_ns, wait++->end_ns);
          continue;
        }
        const SampleCell cell = CellAt(lane.running, now_ns);
        const int64_t until_ns = std::min(
            {cue.time_ns, cell.end_ns, wait == lane.waits.end() ? INT64_MAX : wait->begin_ns});
        steps.push_back({StepKind::kWork, 0, cell.sample, until_ns - now_ns});
        now_ns = until_ns;
      }
      steps.push_back(cue.step);
    }
  }

  const Schedule& schedule_;
  const TimedJob& job_;
  Script script_;
  std::vector<std::vector<Cue>> cues_;  // by lane
  std::vector<std::vector<LaneId>>
      children_;                    // that each would wait for, in the order of their ends
  std::vector<const Wait*> joins_;  // by lane: its parent's wait that its end ended, if any
};

}  // namespace

Script ScriptOf(const Schedule& schedule, const TimedJob& job) {
  return ScriptWriter(schedule, job).Write();
}

}  // namespace perfd
