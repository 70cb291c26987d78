// Attaches and detaches the probe of page faults, as its FaultPace says.
#pragma once

#include "daemon/memory/fault_pace.h"
#include "daemon/session/budget.h"
#include "daemon/session/drainer.h"

namespace perfd {

// For the session's own thread.
class FaultGovernor {
 public:
  // Everything passed by reference must outlive this.
  FaultGovernor(const CaptureOptions& options, Probes& probes, Drainer& drainer);

  // After the first sweep.
  absl::Status Start();
  // Moves the cost of faults to `paced_ns`. What the reserve pays is left out, so that other
  // samples need not make room for it.
  absl::Status Tick(Spending& spent);

 private:
  absl::Status Take(FaultPace::Turn turn);

  Probes& probes_;
  Drainer& drainer_;
  FaultPace pace_;
  FaultPace::Turn turn_{.samples = false};
  bool started_ = false;
  perfd_meter meter_{};
};

}  // namespace perfd
