// Adds up the CPU time that a session's threads spend on it.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "base/units.h"
#include "bpf/records.h"
#include "daemon/object/background.h"

namespace perfd {

// These hooks cost less than reading the clock twice, so they are counted and not timed. The
// figures were measured with empty hooks.
inline int64_t FaultCostNs(const perfd_meter& meter) {
  constexpr uint64_t kFaultHookNs = 150;
  return static_cast<int64_t>(meter.faults * kFaultHookNs + meter.fault_ns);
}
inline int64_t ProbeCostNs(const perfd_meter& meter) {
  constexpr uint64_t kOccurrenceNs = 320;
  return FaultCostNs(meter) + static_cast<int64_t>(meter.hook_ns + meter.timer_ns + meter.wait_ns +
                                                   meter.occurrences * kOccurrenceNs);
}

struct CostTotals {
  // Of the workers and helpers, on the session's behalf.
  int64_t helper_ns() const { return background.cpu_ns(); }

  const Background& background;
  std::atomic<int64_t> daemon_ns = 0;
  std::atomic<int64_t> task_ns = 0;
};

// Belongs to one thread, and counts from that thread's start.
class ThreadCost {
 public:
  explicit ThreadCost(CostTotals& totals) : totals_(totals) {}

  // Charges what the thread has used since the last call.
  void Charge() {
    const int64_t used_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID);
    totals_.daemon_ns += used_ns - std::exchange(charged_ns_, used_ns);
  }

  // Leaves out what the thread has used so far.
  void Forgive() { charged_ns_ = ClockNs(CLOCK_THREAD_CPUTIME_ID); }

 private:
  CostTotals& totals_;
  int64_t charged_ns_ = 0;
};

}  // namespace perfd
