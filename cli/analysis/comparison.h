// What changed between two profiles, and whether it is more than noise (docs/reports.md).
#pragma once

#include <string>
#include <vector>

#include "cli/analysis/breakdown.h"

namespace perfd {

inline constexpr std::string_view kRunnableRow = "[waiting for a CPU]";

struct ComparisonOptions {
  bool by_line = false;
  // A row has all beneath it, and not only the time that it is the place of.
  bool inclusive = false;
  bool absolute = false;  // the runs did the same work, so times compare as they are
};

struct Change {
  std::string name;
  TotalNs before_ns = 0;
  TotalNs after_ns = 0;
  // Of the kind of time that changed most clearly, beyond what the common factors explain.
  TotalNs change_ns = 0;
  TotalNs noise_ns = 0;
  // What it would add to BEFORE, at that run's length and speed.
  TotalNs growth_ns = 0;
  bool significant = false;
};

struct Comparison {
  TotalNs before_ns = 0;  // without the time spent waiting for a CPU, unless that is all of it
  TotalNs after_ns = 0;
  // Of the jobs, or else of the profiles. 0 for a source that has no times.
  TotalNs before_elapsed_ns = 0;
  TotalNs after_elapsed_ns = 0;
  bool same_work = false;  // both are whole jobs, so neither is just a longer recording
  // How much longer nearly all time took, and nearly all running time. No row is marked for these.
  double length_factor = 1;
  double running_factor = 1;
  std::vector<Change> changes;  // the largest first
};

// The profiles must be of Needs::causes.
Comparison Compare(const Breakdown& before, const Breakdown& after,
                   const ComparisonOptions& options);

}  // namespace perfd
