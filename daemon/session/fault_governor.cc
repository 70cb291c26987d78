#include "daemon/session/fault_governor.h"

namespace perfd {
namespace {

constexpr double kShareOfBudget = 0.25;
// Of CPU time. A recording's is enough for about 15 GB of faults.
constexpr int64_t kBurstNs = kSecond;
constexpr int64_t kHistoryBurstNs = 250 * kMillisecond;

}  // namespace

FaultGovernor::FaultGovernor(const CaptureOptions& options, Probes& probes, Drainer& drainer)
    : probes_(probes),
      drainer_(drainer),
      pace_(kShareOfBudget * options.max_overhead_percent / 100 * OnlineCpus(),
            options.continuous ? kHistoryBurstNs : kBurstNs) {}

absl::Status FaultGovernor::Start() {
  if (!probes_.sweep_sees_page_tables()) {
    return absl::UnavailableError("the page tables cannot be read on this machine");
  }
  const absl::Status status = Take({});
  started_ = status.ok();
  return status;
}

absl::StatusOr<int64_t> FaultGovernor::Tick(int64_t elapsed_ns) {
  if (!started_) return 0;
  const int64_t before_ns = std::exchange(cost_ns_, FaultCostNs(probes_.ReadMeters()));
  const int64_t cost_ns = cost_ns_ - before_ns;
  const bool paused = !turn_.samples;
  PERFD_TRY(Take(pace_.Tick(elapsed_ns, cost_ns)));
  return paused ? pace_.ShareOf(elapsed_ns) : std::min(cost_ns, pace_.ShareOf(elapsed_ns));
}

absl::Status FaultGovernor::Take(FaultPace::Turn turn) {
  if (turn == turn_) return absl::OkStatus();
  if (turn.samples != turn_.samples) PERFD_TRY(probes_.SetFaultHooks(turn.samples));
  drainer_.SetFaultTurn(turn_ = turn);
  return absl::OkStatus();
}

}  // namespace perfd
