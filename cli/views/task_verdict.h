// The verdict's sentences on tasks and event loops. The results are untrusted text.
#pragma once

#include <string>
#include <vector>

#include "cli/views/report.h"

namespace perfd {

// Unless the findings lead with threads. Brevity from 0 to 3.
std::string TaskLeadText(const Report& report, int brevity);
// The other findings, for as long as there is room.
std::vector<std::string> TaskSymptoms(const Report& report);

}  // namespace perfd
