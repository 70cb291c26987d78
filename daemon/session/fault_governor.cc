#include "daemon/session/fault_governor.h"

namespace perfd {
namespace {

constexpr double kShareOfBudget = 0.2;
// Of CPU time. A recording's is enough for about 13 GB of faults.
constexpr int64_t kReserveNs = kSecond;
constexpr int64_t kHistoryReserveNs = 250 * kMillisecond;

}  // namespace

FaultGovernor::FaultGovernor(const CaptureOptions& options, Probes& probes, Drainer& drainer)
    : probes_(probes),
      drainer_(drainer),
      pace_(kShareOfBudget * options.max_overhead_percent / 100 * OnlineCpus(),
            options.continuous ? kHistoryReserveNs : kReserveNs) {}

absl::Status FaultGovernor::Start() {
  if (!probes_.sweep_sees_page_tables()) {
    return absl::UnavailableError("the page tables cannot be read on this machine");
  }
  absl::Status status = Take({});
  started_ = status.ok();
  return status;
}

absl::Status FaultGovernor::Tick(Spending& spent) {
  if (!started_) return absl::OkStatus();
  const perfd_meter before = std::exchange(meter_, probes_.ReadMeters());
  // Unwinding is shared out among the kinds of sample as their copying is.
  const auto copying_ns = static_cast<double>(meter_.fault_ns - before.fault_ns);
  const auto unwinding_ns = static_cast<int64_t>(
      spent.daemon_ns * copying_ns / std::max(copying_ns + spent.timer_ns + spent.wait_ns, 1.0));
  const int64_t cost_ns = FaultCostNs(meter_) - FaultCostNs(before) + unwinding_ns;
  const int64_t share_ns = pace_.ShareOf(spent.elapsed_ns);
  spent.daemon_ns -= unwinding_ns;
  spent.paced_ns += turn_.samples ? std::min(cost_ns, share_ns) : share_ns;
  return Take(pace_.Tick(spent.elapsed_ns, cost_ns, drainer_.TakeRisenBytes()));
}

absl::Status FaultGovernor::Take(FaultPace::Turn turn) {
  if (turn == turn_) return absl::OkStatus();
  if (turn.samples != turn_.samples) PERFD_TRY(probes_.SetFaultHooks(turn.samples));
  drainer_.SetFaultTurn(turn_ = turn);
  return absl::OkStatus();
}

}  // namespace perfd
