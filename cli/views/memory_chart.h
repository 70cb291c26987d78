#pragma once

#include <string>

#include "cli/analysis/memory.h"
#include "cli/views/report.h"

namespace perfd {

// These need at least one reading.
MemoryLevel PeakOf(const MemoryHistory& history);
// Resident memory over the profile's length.
std::string MemoryChartText(const Report& report, const MemoryHistory& history);

}  // namespace perfd
