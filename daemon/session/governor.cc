#include "daemon/session/governor.h"

namespace perfd {
namespace {

constexpr int64_t kYoungDensity = 32;

}  // namespace

Governor::Governor(const CaptureOptions& options, int64_t period_ns, Probes& probes,
                   Drainer& drainer, const EventSources& events, const CostTotals& cost)
    : probes_(probes),
      drainer_(drainer),
      events_(events),
      cost_(cost),
      daemon_cpus_(cost.daemon_cpus),
      fixed_rate_(options.fixed_rate()),
      continuous_(options.continuous),
      faults_(options, daemon_cpus_, probes, drainer),
      hooks_(options, daemon_cpus_, probes, drainer),
      indexing_(options.max_overhead_percent / 100 * daemon_cpus_, cost.background),
      budget_(period_ns, options.max_overhead_percent / 100 * daemon_cpus_),
      measured_{.elapsed_ns = MonotonicNs()},
      stretch_(Current()) {
  probes_.SetEventPeriod(period_ns);
  ApplyWaitPeriod();
}

void Governor::ApplyWaitPeriod() {
  const int64_t period_ns = budget_.wait_period_ns();
  const bool dense = !continuous_ && !budget_.waits_are_scarce();
  probes_.SetWaitPeriods(period_ns, dense ? period_ns / kYoungDensity : period_ns);
}

Meters Governor::TakeMeters() {
  Meters now = probes_.ReadMeters();
  stretch_.busiest_probes_ns += ProbeCostNs(Busiest(now.Since(counted_), ProbeCostNs));
  return counted_ = std::move(now);
}

Spending Governor::Measure(const Meters& added) {
  const Spending now{.elapsed_ns = MonotonicNs(),
                     .hook_ns = cost_.log_ns,
                     .daemon_ns = cost_.daemon_ns - cost_.log_ns,
                     .helper_ns = cost_.helper_ns(),
                     .paced_ns = cost_.task_ns};
  const Spending before = std::exchange(measured_, now);
  const perfd_meter& busiest = Busiest(added, ProbeCostNs);
  return {now.elapsed_ns - before.elapsed_ns,
          daemon_cpus_ * HookCostNs(busiest) + now.hook_ns - before.hook_ns,
          daemon_cpus_ * static_cast<int64_t>(busiest.timer_ns),
          daemon_cpus_ * static_cast<int64_t>(busiest.wait_ns),
          now.daemon_ns - before.daemon_ns,
          now.helper_ns - before.helper_ns,
          added.Sum().lost_stacks != 0,
          now.paced_ns - before.paced_ns};
}

absl::Status Governor::Tick() {
  const Meters before = std::exchange(meters_, TakeMeters());
  const Meters added = meters_.Since(before);
  Spending spent = Measure(added);
  if (continuous_) indexing_.Tick(spent);
  PERFD_TRY(hooks_.Tick(spent));
  if (fixed_rate_) return absl::OkStatus();
  const int64_t timer_period_ns = budget_.timer_period_ns();
  PERFD_TRY(faults_.Tick(added, spent));
  budget_.Observe(spent);
  ApplyWaitPeriod();
  if (budget_.timer_period_ns() != timer_period_ns) {
    drainer_.SetTimerPeriod(budget_.timer_period_ns());
    probes_.SetEventPeriod(budget_.timer_period_ns());
    events_.SetPeriod(budget_.timer_period_ns());
  }

  const Stretch now = Current();
  Sampling& sampling = stretch_.sampling;
  stretch_.shedding = std::max(stretch_.shedding, now.shedding);
  sampling.timer_period_ns = std::max(sampling.timer_period_ns, now.sampling.timer_period_ns);
  sampling.finest_wait_period_ns =
      std::min(sampling.finest_wait_period_ns, now.sampling.wait_period_ns);
  sampling.wait_period_ns = std::max(sampling.wait_period_ns, now.sampling.wait_period_ns);
  sampling.wait_gap_ns = std::max(sampling.wait_gap_ns, now.sampling.wait_gap_ns);
  return absl::OkStatus();
}

Governor::Stretch Governor::Current() const {
  return {{.timer_period_ns = budget_.timer_period_ns(),
           .wait_period_ns = budget_.wait_period_ns(),
           .wait_gap_ns = hooks_.gap_ns()},
          budget_.shedding()};
}

Governor::Stretch Governor::EndStretch(int64_t now_ns) {
  TakeMeters();
  stretch_.part_time_ns = hooks_.TakePartTimeNs(now_ns);
  return std::exchange(stretch_, Current());
}

}  // namespace perfd
