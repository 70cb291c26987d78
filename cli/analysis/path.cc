#include "cli/analysis/path.h"

#include <algorithm>

#include "base/units.h"

namespace perfd {
namespace {

// A wait that takes less than this share of the job may be mere chance. A thread that is told to
// stop by a flag leaves no edge, and is joined a moment later. One that hardly depends on others is
// still stopped now and then by a runtime's housekeeping. Such a wait is followed only for as long
// as it lasted. If the other thread did matter, the waiter's own path was all but as long.
constexpr double kShortWaitShare = 0.05;
// Estimates can have two threads each waiting for the other.
constexpr int kMostHopsInAnInstant = 16;
constexpr size_t kLongestChain = 32;

// The kernel skips a probe that is already running on that CPU, so a wake-up can go unseen.
bool TimedOut(const Site& site) {
  return site.waker == WakerKind::kTimer ||
         (site.waker == WakerKind::kUnknown && site.reason == Reason::kSleep && !site.unfinished);
}

class PathWalk {
 public:
  PathWalk(const Schedule& schedule, const TimedJob& job, Path& path)
      : schedule_(schedule), job_(job), path_(path), now_ns_(job.end_ns), chain_{{job.lane}} {}

  void Run() {
    while (now_ns_ > job_.begin_ns) {
      if (!detours_.empty() && now_ns_ <= detours_.back().until_ns) {
        chain_ = std::move(detours_.back().chain);
        detours_.pop_back();
      } else {
        Step();
      }
    }
  }

 private:
  struct Waiter {
    LaneId lane{};
    uint32_t link = 0;  // of those that wait for it
  };
  struct Detour {
    std::vector<Waiter> chain;  // to go back to
    int64_t until_ns = 0;
  };

  LaneId current() const { return chain_.back().lane; }

  void Step() {
    const ThreadLane& lane = schedule_[current()];
    const Wait* wait = schedule_.WaitBefore(current(), now_ns_);
    if (now_ns_ <= lane.begin_ns) {
      GoToCreator(lane);
    } else if (wait == nullptr || wait->end_ns < now_ns_) {
      RunBackTo(lane, std::max(wait == nullptr ? 0 : wait->end_ns, lane.begin_ns));
    } else if (wait->woken_ns < now_ns_) {
      QueueBack(lane, *wait);
    } else {
      LeaveWait(*wait);
    }
  }

  void GoToCreator(const ThreadLane& lane) {
    for (const LaneId next : {lane.creator, job_.lane}) {
      if (CanMoveTo(next)) return MoveTo(next, nullptr);
    }
    Spend(job_.begin_ns, {.state = State::kLost}, nullptr);
  }

  void RunBackTo(const ThreadLane& lane, int64_t begin_ns) {
    const SampleCell cell = CellAt(lane.running, now_ns_ - 1);
    if (schedule_.Spins(cell.sample)) {
      const LaneId worker = schedule_.SpunFor(current(), now_ns_ - 1);
      if (CanMoveTo(worker)) return MoveTo(worker, cell.sample);
    }
    Spend(std::max(begin_ns, cell.begin_ns), {.state = State::kRunning}, cell.sample);
  }

  void QueueBack(const ThreadLane& lane, const Wait& wait) {
    const Sample* work = CellAt(lane.running, wait.end_ns).sample;
    // A spinner that has lost its CPU is still only waiting.
    if (schedule_.Spins(work) && wait.blocked_ns() == 0) {
      const LaneId worker = schedule_.SpunFor(current(), now_ns_ - 1);
      if (CanMoveTo(worker)) return MoveTo(worker, work);
    }
    const Charge charge{.state = State::kRunnable, .work = work == nullptr ? SiteId{} : work->site};
    const LaneId id = current();
    const int64_t ns = Spend(wait.woken_ns, charge, CellAt(lane.runnable, wait.woken_ns).sample);
    path_.cpu_waits.push_back({id, &wait, ns});
  }

  void LeaveWait(const Wait& wait) {
    const LaneId waker =
        wait.waker == LaneId::kNone ? wait.waker : schedule_.StandInAtExit(wait.waker, now_ns_);
    if (!CanMoveTo(waker)) return StayInWait(wait);
    // What a poller sleeps on after the thing has happened is its own doing.
    const int64_t waker_end_ns = schedule_[wait.waker].end_ns;
    const bool polls = TimedOut(schedule_.SiteOf(wait.sample));
    if (polls && waker_end_ns < now_ns_ && waker_end_ns > wait.begin_ns) {
      Spend(waker_end_ns, {.state = State::kBlocked}, wait.sample);
      return;
    }
    // What a lock's holder did before it was in the way is of no account. A wait for memory that a
    // thread ends is for one of the kernel's locks.
    const Site& site = schedule_.SiteOf(wait.sample);
    const bool only_meanwhile =
        site.waits_for == WaitsFor::kLock || site.reason == Reason::kMemory || MayBeChance(wait);
    if (only_meanwhile && (detours_.empty() || detours_.back().until_ns < wait.begin_ns)) {
      detours_.push_back({chain_, wait.begin_ns});
    }
    MoveTo(waker, wait.sample);
  }

  bool MayBeChance(const Wait& wait) const {
    const ThreadLane& lane = schedule_[current()];
    const bool independent = lane.depending_ns < kShortWaitShare * (lane.end_ns - lane.begin_ns);
    return wait.series_ns < kShortWaitShare * (job_.end_ns - job_.begin_ns) &&
           (independent || schedule_.EndsByExit(wait));
  }

  void StayInWait(const Wait& wait) {
    const int64_t ns = Spend(wait.begin_ns, {.state = State::kBlocked}, wait.sample);
    if (TimedOut(schedule_.SiteOf(wait.sample)) && ns > path_.longest_timeout.own_ns) {
      path_.longest_timeout = {wait.sample->thread, wait.sample->site, State::kBlocked,
                               wait.sample->site,   /*link=*/0,        ns};
      path_.longest_timeout_window = {now_ns_, now_ns_ + ns};
    }
  }

  bool CanMoveTo(LaneId lane) const {
    return lane != LaneId::kNone && lane != current() && hops_ < kMostHopsInAnInstant &&
           schedule_[lane].begin_ns < now_ns_ && schedule_[lane].end_ns != 0;
  }

  // `waiting` is where the current thread waits for the next, if it does.
  void MoveTo(LaneId next, const Sample* waiting) {
    ++hops_;
    const auto known = std::ranges::find(chain_, next, &Waiter::lane);
    if (known != chain_.end()) return chain_.resize(known - chain_.begin() + 1);
    if (chain_.size() == kLongestChain) chain_.resize(1);
    if (waiting == nullptr) {
      chain_.back().lane = next;
      return;
    }
    chain_.push_back(
        {next, path_.charges.Add(Link{chain_.back().link, waiting->thread, waiting->site})});
  }

  // Charges the time back to `begin_ns` to the current thread, and gives its length.
  int64_t Spend(int64_t begin_ns, Charge charge, const Sample* sample) {
    begin_ns = std::max({begin_ns, job_.begin_ns, detours_.empty() ? 0 : detours_.back().until_ns});
    const int64_t ns = now_ns_ - begin_ns;
    charge.thread = sample == nullptr ? schedule_[current()].thread : sample->thread;
    charge.site = sample == nullptr ? SiteId{} : sample->site;
    if (charge.state != State::kRunnable) charge.work = charge.site;
    charge.link = chain_.back().link;
    charge.own_ns = ns;
    path_.charges.Add(charge);
    NoteStep({schedule_[current()].thread, {begin_ns, now_ns_}});
    now_ns_ = begin_ns;
    hops_ = 0;
    return ns;
  }

  void NoteStep(const PathStep& step) {
    std::vector<PathStep>& steps = path_.steps;
    const bool goes_on = !steps.empty() && steps.back().thread == step.thread &&
                         steps.back().window.begin_ns == step.window.end_ns;
    (goes_on ? steps.back() : steps.emplace_back(step)).window.begin_ns = step.window.begin_ns;
  }

  const Schedule& schedule_;
  const TimedJob& job_;
  Path& path_;
  int64_t now_ns_;
  int hops_ = 0;
  std::vector<Waiter> chain_;  // each waits for the next, and the walk is on the last
  std::vector<Detour> detours_;
};

}  // namespace

std::vector<TimedJob> FindJobs(const Schedule& schedule) {
  const std::vector<ThreadLane>& lanes = schedule.lanes();
  std::vector<int64_t> ends_ns(lanes.size());  // by main thread
  std::vector<LaneId> lasts(lanes.size());
  for (size_t id = 0; id < lanes.size(); ++id) {
    const size_t main = Index(lanes[id].main);
    if (lanes[id].end_ns <= ends_ns[main]) continue;
    ends_ns[main] = lanes[id].end_ns;
    lasts[main] = static_cast<LaneId>(id);
  }
  std::vector<TimedJob> roots;
  for (size_t id = 0; id < lanes.size(); ++id) {
    const ThreadLane& lane = lanes[id];
    if (lane.end_ns == 0 || Index(lane.main) != id || lane.creator != LaneId::kNone) continue;
    const int64_t end_ns = lane.exit_ns == 0 ? 0 : std::max(ends_ns[id], lane.exit_ns);
    roots.push_back({schedule.StandInAtExit(lasts[id], end_ns), lane.begin_ns, end_ns});
  }
  std::ranges::sort(roots, {}, &TimedJob::begin_ns);

  // One that was there as early as the first belongs beside it. A later one may be its orphan.
  constexpr int64_t kSameStartNs = 5 * kMillisecond;
  std::vector<TimedJob> jobs;
  for (const TimedJob& root : roots) {
    const bool overlaps = !jobs.empty() && root.begin_ns < jobs.back().end_ns;
    if (overlaps && root.begin_ns < jobs.back().begin_ns + kSameStartNs) return {};
    if (overlaps) continue;
    if (root.end_ns == 0) break;
    jobs.push_back(root);
  }
  return jobs;
}

TimedJob JobOf(const Schedule& schedule, const Span& span) {
  return {schedule.StandInAtExit(schedule.LaneOf(span.end_thread), span.end_ns), span.begin_ns,
          span.end_ns};
}

Path FollowPath(const Schedule& schedule, std::span<const TimedJob> jobs) {
  Path path;
  for (const TimedJob& job : jobs) {
    PathWalk(schedule, job, path).Run();
    path.elapsed_ns += std::max<int64_t>(job.end_ns - job.begin_ns, 0);
  }
  return path;
}

}  // namespace perfd
