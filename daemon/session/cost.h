// The CPU time that a session's probes and threads spend on it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "base/units.h"
#include "daemon/capture/cpu_sets.h"
#include "daemon/capture/meters.h"
#include "daemon/object/background.h"

namespace perfd {

// What the probes have cost. The kernel's way into a hook cannot be timed from inside it, so that
// is counted. The figures were measured with empty probes.
inline int64_t HookCostNs(const perfd_meter& meter) {
  constexpr uint64_t kEntryNs = 100;
  return static_cast<int64_t>(meter.hook_runs * kEntryNs + meter.hook_ns);
}
inline int64_t FaultCostNs(const perfd_meter& meter) {
  constexpr uint64_t kFaultHookNs = 150;
  return static_cast<int64_t>(meter.faults * kFaultHookNs + meter.fault_ns);
}
inline int64_t ProbeCostNs(const perfd_meter& meter) {
  constexpr uint64_t kOccurrenceNs = 320;
  return HookCostNs(meter) + FaultCostNs(meter) +
         static_cast<int64_t>(meter.timer_ns + meter.wait_ns + meter.occurrences * kOccurrenceNs);
}

// The meter of the CPU on which that cost is highest.
inline const perfd_meter& Busiest(const Meters& meters, int64_t (&cost_ns)(const perfd_meter&)) {
  return *std::ranges::max_element(meters.by_cpu, {}, cost_ns);
}

struct CostTotals {
  // Of the workers and helpers, on the session's behalf.
  int64_t helper_ns() const { return background.cpu_ns(); }

  Background& background;
  const int daemon_cpus = static_cast<int>(AllowedCpus(0).size());  // that its threads may use
  std::atomic<int64_t> daemon_ns = 0;
  std::atomic<int64_t> log_ns = 0;  // of that, on the log of wake-ups
  std::atomic<int64_t> task_ns = 0;
};

// Belongs to one thread, and counts from that thread's start.
class ThreadCost {
 public:
  explicit ThreadCost(CostTotals& totals) : totals_(totals) {}

  // Charges what the thread has used since the last call.
  void Charge(double share_of_log = 0) {
    const int64_t used_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID);
    const int64_t added_ns = used_ns - std::exchange(charged_ns_, used_ns);
    totals_.log_ns += static_cast<int64_t>(share_of_log * added_ns);
    totals_.daemon_ns += added_ns;
  }

  // Leaves out what the thread has used so far.
  void Forgive() { charged_ns_ = ClockNs(CLOCK_THREAD_CPUTIME_ID); }

 private:
  CostTotals& totals_;
  int64_t charged_ns_ = 0;
};

}  // namespace perfd
