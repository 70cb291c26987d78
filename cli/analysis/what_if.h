// What a job would gain if some of its code were quicker.
#pragma once

#include <string>
#include <vector>

#include "cli/analysis/answer.h"
#include "cli/analysis/replay.h"
#include "cli/analysis/speedup.h"

namespace perfd {

struct Prediction {
  int64_t predicted_ns = 0;
  std::vector<TotalNs> matched_ns;  // by speed-up: the time that it shortens, in all threads
  bool with_deletions = false;      // see SpeedupReach
};

// What one cause is worth.
struct Opportunity {
  const Cause* cause = nullptr;
  int64_t halved_ns = 0;   // the elapsed time with half of it gone
  int64_t removed_ns = 0;  // and with all of it
  double enough = 0;       // the saving, from 0 to 1, that brings nearly all of that gain
};

class WhatIf {
 public:
  // Both must outlive it. An error says why the recording cannot tell.
  static absl::StatusOr<WhatIf> Of(const Breakdown& breakdown, const Answer& answer);

  int64_t elapsed_ns() const { return elapsed_ns_; }
  // Threads of other programs that the job seems to have shared its CPUs with.
  double outsiders() const { return outsiders_; }

  absl::StatusOr<Prediction> Predict(const std::vector<Speedup>& speedups) const;
  // For the first few causes on the path, the largest gain first.
  std::vector<Opportunity> Rank(size_t causes) const;

 private:
  WhatIf(const Breakdown& breakdown, const Answer& answer)
      : breakdown_(&breakdown), answer_(&answer) {}

  double Replay(const Shortening& left_of, double outsiders) const;
  absl::Status Calibrate();
  void FindCriticalSections();
  // Those that have a sample.
  void ForEachStep(const std::function<void(const ReplayStep&)>& visit) const;
  int64_t PredictNs(const Shortening& left_of) const;

  const Breakdown* breakdown_;
  const Answer* answer_;
  std::vector<Script> scripts_;                       // one for each run
  std::vector<std::vector<ReplayStep>> under_locks_;  // for each of the busiest
  int64_t elapsed_ns_ = 0;
  double outsiders_ = 0;
  double replayed_ns_ = 0;  // with nothing changed
};

}  // namespace perfd
