// Adds up the CPU time that a session's threads and the shared helpers spend on it.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/units.h"
#include "daemon/object/object_store.h"

namespace perfd {

struct CostTotals {
  std::atomic<int64_t> daemon_ns = 0;
  std::atomic<int64_t> helper_ns = 0;
};

// Belongs to one thread, and counts from that thread's start.
class ThreadCost {
 public:
  ThreadCost(CostTotals& totals, const ObjectStore& objects) : totals_(totals), objects_(objects) {}

  // Charges what the thread has used since the last call.
  void Charge() {
    const int64_t used_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID);
    totals_.daemon_ns += used_ns - std::exchange(charged_ns_, used_ns);
  }

  // Leaves out what the thread has used so far.
  void Forgive() { charged_ns_ = ClockNs(CLOCK_THREAD_CPUTIME_ID); }

  // Also charges what the helpers use while `work` runs.
  template <class Work>
  void ChargeWithHelpers(Work work) {
    const int64_t before_ns = objects_.helper_cpu_ns();
    work();
    totals_.helper_ns += std::max<int64_t>(objects_.helper_cpu_ns() - before_ns, 0);
    Charge();
  }

 private:
  CostTotals& totals_;
  const ObjectStore& objects_;
  int64_t charged_ns_ = 0;
};

}  // namespace perfd
