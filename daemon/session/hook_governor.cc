#include "daemon/session/hook_governor.h"

namespace perfd {
namespace {

constexpr uint64_t kFewestRunsToTime = 1000;  // the probes time only some of their runs

// So that nothing periodic in the target can keep in step.
int64_t About(int64_t mean_ns) { return mean_ns / 2 + mean_ns * arc4random_uniform(1000) / 1000; }

}  // namespace

// Attaching a hook would interrupt the CPUs that are to be spared, so there they stay attached.
HookGovernor::HookGovernor(const CaptureOptions& options, int daemon_cpus, Probes& probes,
                           Drainer& drainer)
    : probes_(probes),
      drainer_(drainer),
      daemon_cpus_(daemon_cpus),
      wants_stamps_(options.wakers || !options.continuous),
      window_hooks_{.resume = true, .wakers = options.wakers},
      idle_hooks_(drainer.spared_cpus().empty() ? HookSet{} : window_hooks_),
      pace_(options.max_overhead_percent / 100, options.max_overhead_percent / 100 * daemon_cpus,
            options.continuous) {}

HookSet HookGovernor::FullTimeHooks() const {
  HookSet hooks = window_hooks_;
  hooks.switches = wants_stamps_ && (pace_.stamps_switches() || idle_hooks_.resume);
  return hooks;
}

absl::Status HookGovernor::Start() {
  PERFD_TRY(probes_.hooks().Attach(FullTimeHooks()));
  probes_.hooks().StartFullTime();
  Measure(0);
  return absl::OkStatus();
}

void HookGovernor::Measure(int64_t on_ns) {
  const int64_t now_ns = MonotonicNs();
  const Meters before = std::exchange(meters_, probes_.ReadMeters());
  const Meters added = meters_.Since(before);
  const perfd_meter sum = added.Sum();
  if (sum.hook_runs >= kFewestRunsToTime) run_ns_ = HookCostNs(sum) / sum.hook_runs;
  pace_.Observe(now_ns - std::exchange(measured_ns_, now_ns), on_ns,
                HookCostNs(Busiest(added, HookCostNs)), static_cast<int64_t>(sum.wait_ns));
}

absl::Status HookGovernor::Tick(Spending& spent) {
  spent.daemon_ns -= own_ns_;
  spent.wait_ns += copying_ns_;
  spent.paced_ns += std::exchange(own_ns_, 0) - std::exchange(copying_ns_, 0);
  spent.hook_ns = std::min(spent.hook_ns, daemon_cpus_ * pace_.ShareOf(spent.elapsed_ns));
  if (!part_time_) Measure(MonotonicNs() - measured_ns_);
  return in_window() ? absl::OkStatus() : FollowPace();
}

absl::Status HookGovernor::FollowPace() {
  if (pace_.part_time() == part_time_) {
    return part_time_ ? absl::OkStatus() : probes_.hooks().StampSwitches(FullTimeHooks().switches);
  }
  const int64_t now_ns = MonotonicNs();
  part_time_ns_ = TakePartTimeNs(now_ns);
  if (part_time_) PERFD_TRY(TakeLook());  // the hooks take over from ledgers that are up to date
  part_time_ = pace_.part_time();
  if (!part_time_) return Start();
  probes_.hooks().Stop();
  probes_.hooks().Divide(pace_.head_ns(), pace_.claim_ns());
  looked_ns_ = window_begin_ns_ = now_ns;
  next_look_ns_ = now_ns + About(pace_.look_interval_ns());
  next_window_ns_ = now_ns + About(pace_.window_interval_ns()) / 2;
  return probes_.hooks().Attach(idle_hooks_);
}

int64_t HookGovernor::due_ns() const {
  if (!part_time_) return INT64_MAX;
  return in_window() ? window_end_ns_ : std::min(next_look_ns_, next_window_ns_);
}

absl::Status HookGovernor::Step() {
  const int64_t now_ns = MonotonicNs();
  if (now_ns < due_ns()) return absl::OkStatus();
  if (in_window()) return CloseWindow();
  return now_ns >= next_window_ns_ ? OpenWindow() : TakeLook();
}

absl::Status HookGovernor::TakeLook() {
  const int64_t cpu_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID);
  const int64_t now_ns = MonotonicNs();
  const int64_t elapsed_ns = now_ns - std::exchange(looked_ns_, now_ns);
  PERFD_ASSIGN(const Look look, probes_.TakeLook(elapsed_ns, [this] { drainer_.MakeRoom(); }));
  drainer_.PauseTimers(false);  // making room may have paused them
  const int64_t cost_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
  own_ns_ += cost_ns;
  copying_ns_ += std::min(look.copying_ns, cost_ns);
  pace_.ObserveLook(cost_ns, look.outpaced);
  pace_.ObserveCopying(elapsed_ns, look.copying_ns);
  next_look_ns_ = now_ns + About(pace_.look_interval_ns());
  return absl::OkStatus();
}

absl::Status HookGovernor::Attach(HookSet hooks) {
  const int64_t cpu_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID);
  absl::Status status = probes_.hooks().Attach(hooks);
  const int64_t cost_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
  attaching_ns_ += cost_ns;
  own_ns_ += cost_ns;
  return status;
}

// The look tells the hooks when the waits that are under way began.
absl::Status HookGovernor::OpenWindow() {
  PERFD_TRY(Attach(window_hooks_));
  probes_.hooks().Divide(pace_.head_ns(), pace_.claim_ns());
  PERFD_TRY(TakeLook());
  const int64_t now_ns = MonotonicNs();
  const int64_t length_ns = pace_.window_ns();
  probes_.hooks().StartWindow(length_ns, now_ns - std::exchange(window_begin_ns_, now_ns),
                              pace_.density(), run_ns_);
  window_end_ns_ = now_ns + length_ns;
  next_window_ns_ = window_end_ns_ + About(pace_.window_interval_ns() - length_ns);
  return absl::OkStatus();
}

absl::Status HookGovernor::CloseWindow() {
  if (std::exchange(window_end_ns_, 0) == 0) return absl::OkStatus();
  probes_.hooks().Stop();
  Measure(MonotonicNs() - window_begin_ns_);
  PERFD_TRY(Attach(idle_hooks_));
  pace_.ObserveAttaching(std::exchange(attaching_ns_, 0));
  return absl::OkStatus();
}

absl::Status HookGovernor::Pause() { return probes_.hooks().Attach({}); }

absl::Status HookGovernor::Resume(int64_t paused_ns) {
  for (int64_t* time_ns : {&measured_ns_, &looked_ns_, &next_look_ns_, &window_begin_ns_,
                           &next_window_ns_, &counted_ns_}) {
    *time_ns += paused_ns;
  }
  PERFD_TRY(probes_.hooks().Attach(part_time_ ? idle_hooks_ : FullTimeHooks()));
  if (!part_time_) probes_.hooks().StartFullTime();
  return absl::OkStatus();
}

int64_t HookGovernor::TakePartTimeNs(int64_t now_ns) {
  const int64_t since_ns = std::exchange(counted_ns_, now_ns);
  return std::exchange(part_time_ns_, 0) + (part_time_ ? now_ns - since_ns : 0);
}

}  // namespace perfd
