// The limit of something that has no end: what keeps its threads busy, or holds them up.
#pragma once

#include "cli/analysis/breakdown.h"
#include "cli/analysis/charge.h"
#include "cli/filter/time_window.h"

namespace perfd {

struct Limit {
  Charges charges;
  std::vector<CpuWait> cpu_waits;
};

// Whether it is of many programs that may have nothing to do with one another.
bool IsOfAMachine(const Profile& profile);

// Sets aside waiting for work, and charges each other wait to the far end of its chain. Without a
// schedule, as for history's totals, waits stay where they are. A sample counts if its middle is in
// the window.
Limit FindLimit(const Breakdown& breakdown, const Schedule* schedule, TimeWindow window = {});

}  // namespace perfd
