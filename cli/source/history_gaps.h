// The times that history does not have, whatever the cause. A batch that cannot be stored ends its
// segment, as a daemon that stops does, so every gap lies between two segments or after the last.
#pragma once

#include <vector>

#include "cli/source/source.h"

namespace perfd {

// The parts of the window, from history's start on, that no segment covers. In order.
std::vector<TimeWindow> FindGaps(std::vector<TimeWindow> segments, TimeWindow window);

// A line for each of the longest few, and one for the rest.
Warnings DescribeGaps(std::vector<TimeWindow> gaps);

int64_t LengthNs(const std::vector<TimeWindow>& gaps);

}  // namespace perfd
