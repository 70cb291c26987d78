// Waits for locks, by lock.
#pragma once

#include <vector>

#include "cli/analysis/activity.h"

namespace perfd {

struct LockUse {
  ProcessId process{};  // one whose threads waited
  SiteId site{};        // the heaviest, which has its name
  Weight weight;        // of the waiting
  size_t waiters = 0;   // threads
  std::vector<SiteWeight> sites;
};

// The most waited for first. An address is a lock only within its process. Locks that have neither
// a name nor an address, such as a database's, are told apart by program and place.
std::vector<LockUse> FindLocks(const Breakdown& breakdown);

// By stack: whether it is inside the lock. That is known where one function takes it at one line
// and lets it go at a later one, as a waiter's and its waker's stacks show.
std::vector<bool> StacksHolding(const Tables& tables, const LockUse& lock);

}  // namespace perfd
