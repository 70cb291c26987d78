// How a job's wall time falls as it gets more cores or nodes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/jobs/laggards.h"

namespace perfd {

// The job at one size.
struct ScalePoint {
  int64_t wall_ns = 0;
  int64_t delay_ns = 0;  // the most of that which other work on its CPUs may have caused
  int profiles = 0;
  WallShares shares;  // summed over those profiles

  void Add(const WallShares& more);
};

struct ScaleSeries {
  std::string unit = "core";
  std::map<int, ScalePoint> points;  // by count; at least two
};

struct Scaling {
  // Against the smallest run.
  struct Run {
    int count = 0;
    int64_t wall_ns = 0;
    double speedup = 0;
    double efficiency = 0;
    int64_t delay_ns = 0;  // as in ScalePoint
  };

  // What a result might have been with the CPUs to itself.
  template <class Value>
  struct Bounds {
    Value least = 0;
    Value most = 0;
  };

  std::string unit;
  std::vector<Run> runs;
  double serial_fraction = 0;  // of a run on one, by Amdahl's law
  double least_efficiency = 0;
  int recommended = 0;
  std::vector<Laggard> laggards;  // from the smallest run to the largest

  Bounds<double> serial_bounds;
  Bounds<int> recommended_bounds;
  // If not, the results above hold only what other work cannot explain: the least serial fraction,
  // and the most cores that may be efficient.
  bool conclusive = true;
};

Scaling AnalyseScaling(const ScaleSeries& series, double least_efficiency);

}  // namespace perfd
