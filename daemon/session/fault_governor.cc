#include "daemon/session/fault_governor.h"

namespace perfd {
namespace {

constexpr double kShareOfBudget = 0.3;
// Of CPU time. A recording's is enough for about 13 GB of faults.
constexpr int64_t kReserveNs = kSecond;
constexpr int64_t kHistoryReserveNs = 250 * kMillisecond;

}  // namespace

FaultGovernor::FaultGovernor(const CaptureOptions& options, int daemon_cpus, Probes& probes,
                             Drainer& drainer)
    : probes_(probes),
      drainer_(drainer),
      daemon_cpus_(daemon_cpus),
      pace_(kShareOfBudget * options.max_overhead_percent / 100,
            options.continuous ? kHistoryReserveNs : kReserveNs) {}

absl::Status FaultGovernor::Start() {
  if (!probes_.sweep_sees_page_tables()) {
    return absl::UnavailableError("the page tables cannot be read on this machine");
  }
  absl::Status status = Take({});
  started_ = status.ok();
  return status;
}

absl::Status FaultGovernor::Tick(const Meters& added, Spending& spent) {
  if (!started_) return absl::OkStatus();
  // Unwinding is shared out among the kinds of sample as their copying is.
  const perfd_meter all = added.Sum();
  const auto unwinding_ns = static_cast<int64_t>(1.0 * spent.daemon_ns * all.fault_ns /
                                                 (all.fault_ns + all.timer_ns + all.wait_ns + 1));
  const int64_t cost_ns = FaultCostNs(Busiest(added, FaultCostNs)) + unwinding_ns / daemon_cpus_;
  const int64_t share_ns = pace_.ShareOf(spent.elapsed_ns);
  spent.daemon_ns -= unwinding_ns;
  spent.paced_ns += daemon_cpus_ * (turn_.samples ? std::min(cost_ns, share_ns) : share_ns);
  return Take(pace_.Tick(spent.elapsed_ns, cost_ns, drainer_.TakeRisenBytes()));
}

absl::Status FaultGovernor::Take(FaultPace::Turn turn) {
  if (turn == turn_) return absl::OkStatus();
  if (turn.samples != turn_.samples) PERFD_TRY(probes_.SetFaultHooks(turn.samples));
  drainer_.SetFaultTurn(turn_ = turn);
  return absl::OkStatus();
}

}  // namespace perfd
