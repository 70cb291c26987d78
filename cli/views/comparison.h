// What changed between two profiles, and whether it is more than noise (docs/reports.md).
#pragma once

#include <string>
#include <vector>

#include "cli/views/report.h"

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
  int64_t before_ns = 0;
  int64_t after_ns = 0;
  // Normalised: the smaller of the changes in time and in share, or 0 if they disagree.
  int64_t change_ns = 0;
  int64_t noise_ns = 0;
  // What it would add to BEFORE, had the rest of the program stood still. Never more than it did
  // add.
  int64_t growth_ns = 0;
  bool significant = false;
};

struct Comparison {
  int64_t before_ns = 0;  // without the time spent waiting for a CPU, unless that is all of it
  int64_t after_ns = 0;
  std::vector<Change> changes;  // the largest first
};

Comparison Compare(const Report& before, const Report& after, const ComparisonOptions& options);

}  // namespace perfd
