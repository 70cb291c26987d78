// Chooses the functions whose times are the first tree's features.
//
// Whatever a slow function's callers take includes what it takes, so they separate the operations
// as well as it does, and the outermost separates them best of all. The choice leaves only those
// that are the most specific account of some of the slow operations' excess.
#pragma once

#include <vector>

#include "cli/analysis/evidence.h"

namespace perfd {

// Callees before their callers. Only `rows` are looked at.
std::vector<uint32_t> ChooseFeatures(const std::vector<Operation>& operations,
                                     const CallPaths& paths, const std::vector<bool>& slow,
                                     const Rows& rows);

}  // namespace perfd
