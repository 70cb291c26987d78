// The random-pause method: whole stacks at random instants, and the lines that recur on them.
#pragma once

#include <string>

#include "cli/views/report.h"

namespace perfd {

// The same seed draws the same stacks from the same profile.
std::string RandomStacksText(const Report& report, size_t count, uint64_t seed);

// The 95% Wilson interval of a share that was seen in `hits` of `draws`.
std::pair<double, double> ShareInterval(size_t hits, size_t draws);

}  // namespace perfd
