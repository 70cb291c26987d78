// Threads that were stuck when the profile ended, and the cycles among them.
#pragma once

#include <vector>

#include "cli/analysis/schedule.h"

namespace perfd {

struct StuckThread {
  LaneId lane{};
  const Wait* wait = nullptr;  // its last, which has a sample
  int64_t ns = 0;
  LaneId holder = LaneId::kNone;  // of the lock, if that is known
};

struct Hangs {
  std::vector<StuckThread> stuck;  // those held up first, and then the longest
  // Each is of threads in `stuck`, in which every one wants a lock that the next holds.
  std::vector<std::vector<StuckThread>> cycles;
  // Every thread waits for another, and none for anything outside. They are all in `stuck`.
  bool standstill = false;
  // They could be waiting for one another, though no owner is known to prove it.
  bool mutual = false;
};

// Any process may hold one, recorded or not.
bool IsFileLock(const Tables& tables, const Site& site);

Hangs FindHangs(const Schedule& schedule);

}  // namespace perfd
