// What every thread was doing at every instant, and whom it was waiting for. It comes from the
// wake-up log where there is one, and elsewhere it is estimated from the samples.
#pragma once

#include <span>
#include <vector>

#include "cli/query/profile.h"

namespace perfd {

// A thread as people count them (fold/identities.h), as an index of Schedule::lanes.
enum class LaneId : uint32_t { kNone = UINT32_MAX };

// The name of the thread's process.
inline StringId ProgramOf(const Tables& tables, ThreadId thread) {
  return tables[tables[thread].process].name;
}

// Time off the CPU: blocked from begin_ns, and runnable from woken_ns.
struct Wait {
  int64_t begin_ns = 0;
  int64_t woken_ns = 0;
  int64_t end_ns = 0;
  const Sample* sample = nullptr;  // of the blocked part or of a like wait; null if there is none
  LaneId waker = LaneId::kNone;
  // The waker, or else the lock's owner, or the thread that ends the series after its timeouts.
  LaneId awaited = LaneId::kNone;
  // This wait and those just before it at the same place, as in a loop that polls or reaps.
  int64_t series_ns = 0;
  uint32_t series_length = 0;
  uint32_t cpu = 0;       // where it then ran, if it is logged
  bool logged = false;    // else it is from a sample
  bool borrowed = false;  // its sample is of a like wait
  bool aside = false;     // it only interrupts a series: see FindSeries
  bool guessed = false;   // no waker was recorded, so it is a thread that was running then

  int64_t blocked_ns() const { return woken_ns - begin_ns; }
};

struct ThreadLane {
  ThreadId thread{};  // its last row
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  int64_t exit_ns = 0;  // of its process, or 0 if that outlived the profile
  LaneId creator = LaneId::kNone;
  LaneId main = LaneId::kNone;  // of its process
  std::vector<Wait> waits;      // in order, and apart
  int64_t depending_ns = 0;     // in waits that other threads ended, but for locks
  // Each in order.
  std::vector<const Sample*> running;
  std::vector<const Sample*> runnable;
};

// A thread at one instant.
struct Moment {
  State state = State::kLost;      // if it did not exist
  const Sample* sample = nullptr;  // the nearest in that state, or null
  const Wait* wait = nullptr;      // unless it is running
};

// The part of a thread's time that one sample stands for: that which is nearer to it than to
// others.
struct SampleCell {
  const Sample* sample = nullptr;
  int64_t begin_ns = INT64_MIN;
  int64_t end_ns = INT64_MAX;
};
SampleCell CellAt(std::span<const Sample* const> samples, int64_t time_ns);

// It never changes. The profile must outlive it, have instants, and be of Needs::causes.
class Schedule {
 public:
  explicit Schedule(const Profile& profile);

  const Profile& profile() const { return profile_; }
  const Tables& tables() const { return profile_.tables(); }
  const std::vector<ThreadLane>& lanes() const { return lanes_; }
  const ThreadLane& operator[](LaneId lane) const { return lanes_[Index(lane)]; }
  LaneId LaneOf(ThreadId thread) const { return lane_of_row_[Index(thread)]; }
  // The empty site if there is no sample.
  const Site& SiteOf(const Sample* sample) const {
    return tables()[sample == nullptr ? SiteId{} : sample->site];
  }
  bool Spins(const Sample* sample) const {
    return sample != nullptr && spinning_[Index(sample->site)];
  }
  // Whether all of it is from the log.
  bool exact() const { return profile_.unlogged.empty() && !profile_.wakeups.empty(); }
  // Those that its threads ran on.
  int cpus() const { return cpus_; }

  // The last wait that began before this time, or null.
  const Wait* WaitBefore(LaneId lane, int64_t time_ns) const;
  Moment At(LaneId id, int64_t time_ns) const;
  // A thread that was doing real work while this one spun, or none.
  LaneId SpunFor(LaneId spinner, int64_t time_ns) const;
  // Whether the waker ended the wait by exiting.
  bool EndsByExit(const Wait& wait) const;
  // The main thread, for one that was still there when its process ended; or else the same one.
  LaneId StandInAtExit(LaneId id, int64_t time_ns) const;

 private:
  struct Waiting;

  void AddLanes();
  void AddLives(const std::vector<int64_t>& elapsed_ns);
  void AddFamilies();
  void AddWaits(ThreadLane& lane, Waiting samples);
  void MatchSample(Wait& wait, const Waiting& samples) const;
  bool IsLogged(int64_t time_ns) const;
  void GuessWakers();
  void FindSeries(LaneId id, const std::vector<LaneId>& children);
  void FindPolledChild(LaneId id, const Wait& before, Wait& last,
                       const std::vector<LaneId>& children);
  void FindAwaited(const std::vector<Wait*>& waits) const;
  void FindSpinners();

  const Profile& profile_;
  std::vector<LaneId> lane_of_row_;
  std::vector<ThreadLane> lanes_;
  std::vector<bool> spinning_;  // by site
  std::vector<LaneId> team_;    // those of the processes in which any thread spins
  int cpus_ = 1;
};

}  // namespace perfd
