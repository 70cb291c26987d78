#include "daemon/session/governor.h"

namespace perfd {
namespace {

constexpr int64_t kYoungDensity = 32;

Hooks HooksFor(const CaptureOptions& options) {
  if (options.wakers) return Hooks::kWakers;
  return options.continuous ? Hooks::kResume : Hooks::kStamps;
}

}  // namespace

Governor::Governor(const CaptureOptions& options, int64_t period_ns, Probes& probes,
                   Drainer& drainer, const EventSources& events, const CostTotals& cost)
    : probes_(probes),
      drainer_(drainer),
      events_(events),
      cost_(cost),
      faults_(options, probes, drainer),
      fixed_rate_(options.max_overhead_percent >= 100),
      continuous_(options.continuous),
      full_hooks_(HooksFor(options)),
      hooks_(full_hooks_),
      budget_(period_ns, options.max_overhead_percent / 100 * OnlineCpus(),
              full_hooks_ == Hooks::kResume ? 1 : 2),
      measured_{.elapsed_ns = MonotonicNs()},
      window_(Current()) {
  probes_.SetEventPeriod(period_ns);
  ApplyWaitPeriod();
}

void Governor::ApplyWaitPeriod() {
  const int64_t period_ns = budget_.wait_period_ns();
  const bool dense = !continuous_ && !budget_.waits_are_scarce();
  probes_.SetWaitPeriods(period_ns, dense ? period_ns / kYoungDensity : period_ns);
}

Hooks Governor::WantedHooks() const {
  if (budget_.shedding() == Shedding::kNoScheduler) return Hooks::kNone;
  return budget_.shedding() == Shedding::kNoWakers ? Hooks::kResume : full_hooks_;
}

absl::Status Governor::ApplyHooks() { return probes_.SetHooks(hooks_ = WantedHooks()); }

Spending Governor::Measure() {
  const perfd_meter meter = probes_.ReadMeters();
  const Spending now{MonotonicNs(),
                     static_cast<int64_t>(meter.hook_ns),
                     static_cast<int64_t>(meter.timer_ns),
                     static_cast<int64_t>(meter.wait_ns),
                     cost_.daemon_ns,
                     cost_.helper_ns(),
                     false,
                     cost_.task_ns};
  const Spending before = std::exchange(measured_, now);
  return {now.elapsed_ns - before.elapsed_ns,
          now.hook_ns - before.hook_ns,
          now.timer_ns - before.timer_ns,
          now.wait_ns - before.wait_ns,
          now.daemon_ns - before.daemon_ns,
          now.helper_ns - before.helper_ns,
          std::exchange(lost_stacks_, meter.lost_stacks) != meter.lost_stacks,
          now.paced_ns - before.paced_ns};
}

absl::Status Governor::Tick() {
  if (fixed_rate_) return absl::OkStatus();
  const int64_t timer_period_ns = budget_.timer_period_ns();
  Spending spent = Measure();
  PERFD_TRY(faults_.Tick(spent));
  budget_.Observe(spent);
  ApplyWaitPeriod();
  if (budget_.timer_period_ns() != timer_period_ns) {
    drainer_.SetTimerPeriod(budget_.timer_period_ns());
    probes_.SetEventPeriod(budget_.timer_period_ns());
    events_.SetPeriod(budget_.timer_period_ns());
  }
  if (WantedHooks() != hooks_ && !awaits_sweep()) PERFD_TRY(ApplyHooks());

  const Window now = Current();
  Sampling& sampling = window_.sampling;
  window_.shedding = std::max(window_.shedding, now.shedding);
  sampling.timer_period_ns = std::max(sampling.timer_period_ns, now.sampling.timer_period_ns);
  sampling.finest_wait_period_ns =
      std::min(sampling.finest_wait_period_ns, now.sampling.wait_period_ns);
  sampling.wait_period_ns = window_.shedding == Shedding::kNoScheduler
                                ? 0
                                : std::max(sampling.wait_period_ns, now.sampling.wait_period_ns);
  return absl::OkStatus();
}

Governor::Window Governor::Current() const {
  if (hooks_ == Hooks::kNone) return {{budget_.timer_period_ns(), 0}, Shedding::kNoScheduler};
  return {{budget_.timer_period_ns(), budget_.wait_period_ns()}, budget_.shedding()};
}

Governor::Window Governor::EndWindow() { return std::exchange(window_, Current()); }

}  // namespace perfd
