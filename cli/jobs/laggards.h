// The stacks whose wall time does not shrink as a job gets more cores.
#pragma once

#include <string>
#include <vector>

#include "cli/jobs/wall_shares.h"

namespace perfd {

struct Laggard {
  std::string state;
  std::vector<std::string> path;  // the commonest, innermost first
  std::string location;
  int64_t before_ns = 0;
  int64_t after_ns = 0;
};

// Whether it shrank by less than half of what `growth` times the cores should give.
bool Lags(double before_ns, double after_ns, double growth);

// Those that lag, the worst first.
// A function that shrinks under one caller and not under another is split by caller.
std::vector<Laggard> FindLaggards(const WallShares& before, const WallShares& after, double growth);

}  // namespace perfd
