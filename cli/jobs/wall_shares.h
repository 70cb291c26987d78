// Shares a run's wall time out among what its threads did. Summed thread time cannot show what
// scales: work that is spread over four cores takes as much of it as before.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/views/report.h"

namespace perfd {

// A state, a place's function (see FindPlaces), and its nearest callers, innermost first.
using WallKey = std::vector<std::string>;

struct WallShare {
  int64_t ns = 0;
  std::string location;  // the place's commonest line, as "solve.cc:12", or empty
};
using WallShares = std::map<WallKey, WallShare>;

// Each moment goes to the threads that ran in it. What they leave goes to those that waited for
// something outside the job, and only then to those that may have waited for each other.
WallShares ShareWallTime(const Report& report);

}  // namespace perfd
