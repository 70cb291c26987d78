// Huge-page loaders copy a program's code to other memory, and put that in the old one's place.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "daemon/process/events.h"

namespace perfd {

// Those of the file that a range maps; none if it is no program.
using SegmentsOfRange = std::function<std::vector<LoadSegment>(const MappedRange&)>;

// The executable ones among a process's ranges. One that lies where the code of the file around it
// belongs is given as that file's.
std::vector<MappedRange> CodeRanges(std::span<const MappedRange> ranges,
                                    const SegmentsOfRange& segments_of);

}  // namespace perfd
