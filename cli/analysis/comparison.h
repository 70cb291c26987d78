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
  // Normalised: the smaller of the changes in time and in share, or 0 if they disagree.
  TotalNs change_ns = 0;
  TotalNs noise_ns = 0;
  // What it would add to BEFORE, had the rest of the program stood still. Never more than it did
  // add.
  TotalNs growth_ns = 0;
  bool significant = false;
};

struct Comparison {
  TotalNs before_ns = 0;  // without the time spent waiting for a CPU, unless that is all of it
  TotalNs after_ns = 0;
  std::vector<Change> changes;  // the largest first
};

Comparison Compare(const Breakdown& before, const Breakdown& after,
                   const ComparisonOptions& options);

}  // namespace perfd
