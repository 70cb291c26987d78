// One stack as the names of its functions.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "proto/tables.h"

namespace perfd {

inline constexpr size_t kCalledFromFrames = 5;

// Innermost first, and at most `frames` of them.
std::vector<std::string> CallPath(const Tables& tables, StackId stack,
                                  size_t frames = kCalledFromFrames);

// "called from b ← a": the nearest callers of the path's first function. Empty if it has none.
std::string CalledFrom(std::span<const std::string> path);

}  // namespace perfd
