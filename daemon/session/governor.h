// Measures what a capture costs, and applies the Budget's decisions to the probes and timers.
//
// The budget is a share of each CPU. The probes' cost is taken on the CPU where it is highest, and
// the daemon's is spread over the CPUs that it may use. So in a Spending, a probe's time counts
// once for each of those.
#pragma once

#include "daemon/batch/account.h"
#include "daemon/capture/event_sources.h"
#include "daemon/session/budget.h"
#include "daemon/session/fault_governor.h"
#include "daemon/session/hook_governor.h"
#include "daemon/session/index_governor.h"

namespace perfd {

// For the session's own thread.
class Governor {
 public:
  // Everything passed by reference must outlive this.
  Governor(const CaptureOptions& options, int64_t period_ns, Probes& probes, Drainer& drainer,
           const EventSources& events, const CostTotals& cost);

  absl::Status FollowMemory() { return faults_.Start(); }
  HookGovernor& hooks() { return hooks_; }
  // Even waits of a second are only sampled.
  bool may_miss_stalls() const { return hooks_.may_miss_stalls() || budget_.may_miss_stalls(); }
  // Call it a few times a second.
  absl::Status Tick();
  // Goes on as if that time had not passed.
  void Skip(int64_t paused_ns) { measured_.elapsed_ns += paused_ns; }

  // How things were since the last call. The periods are the coarsest.
  struct Stretch {
    Sampling sampling;
    Shedding shedding{};
    int64_t part_time_ns = 0;
    int64_t busiest_probes_ns = 0;  // at each tick, on the CPU where they cost most
  };
  Stretch EndStretch(int64_t now_ns);

 private:
  void ApplyWaitPeriod();
  Meters TakeMeters();
  Spending Measure(const Meters& added);
  Stretch Current() const;

  Probes& probes_;
  Drainer& drainer_;
  const EventSources& events_;
  const CostTotals& cost_;
  const int daemon_cpus_;
  const bool fixed_rate_;
  const bool continuous_;
  FaultGovernor faults_;
  HookGovernor hooks_;
  IndexGovernor indexing_;
  Budget budget_;
  Meters meters_;
  Spending measured_;  // the daemon's totals, with the time of the measurement as elapsed_ns
  Meters counted_;     // in a Stretch
  Stretch stretch_;
};

}  // namespace perfd
