// Attaches and detaches the probe of page faults, as its FaultPace says.
#pragma once

#include "daemon/memory/fault_pace.h"
#include "daemon/session/drainer.h"

namespace perfd {

// For the session's own thread.
class FaultGovernor {
 public:
  // Everything passed by reference must outlive this.
  FaultGovernor(const CaptureOptions& options, Probes& probes, Drainer& drainer);

  // After the first sweep.
  absl::Status Start();
  // Gives the cost that the other samples must leave room for. A burst is no part of that.
  absl::StatusOr<int64_t> Tick(int64_t elapsed_ns);

 private:
  absl::Status Take(FaultPace::Turn turn);

  Probes& probes_;
  Drainer& drainer_;
  FaultPace pace_;
  FaultPace::Turn turn_{.samples = false};
  bool started_ = false;
  int64_t cost_ns_ = 0;
};

}  // namespace perfd
