// Measures what a capture costs, and applies the Budget's decisions to the probes and timers.
#pragma once

#include "daemon/batch/account.h"
#include "daemon/capture/event_sources.h"
#include "daemon/session/budget.h"
#include "daemon/session/fault_governor.h"

namespace perfd {

// For the session's own thread.
class Governor {
 public:
  // Everything passed by reference must outlive this.
  Governor(const CaptureOptions& options, int64_t period_ns, Probes& probes, Drainer& drainer,
           const EventSources& events, const CostTotals& cost);

  absl::Status FollowMemory() { return faults_.Start(); }
  // Attaches the scheduler hooks that the budget allows.
  absl::Status ApplyHooks();
  // Call it a few times a second.
  absl::Status Tick();
  // The hooks can come back only just after a sweep, or the time since the last would be lost.
  bool awaits_sweep() const { return hooks_ == Hooks::kNone && WantedHooks() != Hooks::kNone; }

  // The coarsest since the last call.
  struct Window {
    Sampling sampling;
    Shedding shedding{};
  };
  Window EndWindow();

 private:
  void ApplyWaitPeriod();
  Hooks WantedHooks() const;
  Spending Measure();
  Window Current() const;

  Probes& probes_;
  Drainer& drainer_;
  const EventSources& events_;
  const CostTotals& cost_;
  FaultGovernor faults_;
  bool fixed_rate_;
  bool continuous_;
  Hooks full_hooks_;
  Hooks hooks_;
  Budget budget_;
  Spending measured_;  // totals, with the time of the measurement as elapsed_ns
  uint64_t lost_stacks_ = 0;
  Window window_;
};

}  // namespace perfd
