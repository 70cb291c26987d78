// Tables of goroutines and asyncio tasks. The report is of tasks.
#pragma once

#include <string>

#include "cli/views/report.h"

namespace perfd {

// The first `explained` have their source lines.
std::string TaskCausesText(const Report& report, const TaskAnswer& answer, size_t rows,
                           size_t explained);
// One line for each kind of task, with its first `activities`; and one for all that are idle.
std::string TaskKindsText(const Report& report, size_t rows, size_t activities);

}  // namespace perfd
