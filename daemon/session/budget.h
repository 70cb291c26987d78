// Keeps the measured cost of a capture within its share, by lengthening the periods of samples and
// shortening them again when there is room. Weights stay unbiased throughout, since each sample is
// weighed by the period that drew it.
#pragma once

#include <cstdint>

#include "proto/model.h"

namespace perfd {

// CPU time spent over some stretch.
struct Spending {
  int64_t elapsed_ns = 0;
  int64_t hook_ns = 0;    // the scheduler's, which keep to their own share: see HookPace
  int64_t timer_ns = 0;   // in the probes, on running samples
  int64_t wait_ns = 0;    // in the probes, on waits and wakers
  int64_t daemon_ns = 0;  // unwinding and batching, which follow the samples
  int64_t helper_ns = 0;  // reading each file for the first time, which comes in bursts
  bool ring_overflowed = false;
  int64_t paced_ns = 0;  // reading tasks and sampling faults, which keep to their own shares

  int64_t total_ns() const {
    return hook_ns + timer_ns + wait_ns + daemon_ns + helper_ns + paced_ns;
  }
};

class Budget {
 public:
  // `cores` is how much CPU may be used: 0.06 for 3% of two cores.
  Budget(int64_t period_ns, double cores);

  // Call it a few times a second.
  void Observe(const Spending& spent);

  int64_t timer_period_ns() const { return static_cast<int64_t>(period_ns_ * timer_slowdown_); }
  int64_t wait_period_ns() const { return static_cast<int64_t>(period_ns_ * wait_slowdown_); }
  Shedding shedding() const;
  // There is no room to sample young threads more densely.
  bool waits_are_scarce() const { return wait_slowdown_ > 16; }
  bool may_miss_stalls() const;

 private:
  void Decide(const Spending& spent);
  void AdjustPeriods(const Spending& spent, double room_ns, bool over);
  bool AffordsStalls(const Spending& spent) const;

  double period_ns_;
  double cores_;
  double timer_slowdown_ = 1;
  double wait_slowdown_ = 1;
  Spending pending_;    // since the last decision
  double debt_ns_ = 0;  // spent beyond the budget so far
};

}  // namespace perfd
