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
  FaultGovernor(const CaptureOptions& options, int daemon_cpus, Probes& probes, Drainer& drainer);

  // After the first sweep.
  absl::Status Start();
  // Moves the cost of faults to `paced_ns`. What the reserve pays is left out, so that other
  // samples need not make room for it.
  absl::Status Tick(const Meters& added, Spending& spent);

 private:
  absl::Status Take(FaultPace::Turn turn);

  Probes& probes_;
  Drainer& drainer_;
  const int daemon_cpus_;
  FaultPace pace_;  // of one CPU
  FaultPace::Turn turn_{.samples = false};
  bool started_ = false;
};

}  // namespace perfd
