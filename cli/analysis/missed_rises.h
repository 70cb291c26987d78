// Finds who touched memory that came quickly and with no sampled fault: while the probe was
// detached, or by MAP_POPULATE. The timer's samples show what ran meanwhile.
#pragma once

#include <vector>

#include "cli/analysis/memory.h"

namespace perfd {

// Only of what lasted until `until_ns`. History's samples are too far apart for this.
std::vector<Holding> FindMissedRises(const Profile& profile, const MemoryHistory& history,
                                     int64_t until_ns);

}  // namespace perfd
