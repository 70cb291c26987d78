// The causes as a table: a job's path, or a service's limits.
#pragma once

#include <string>

#include "cli/views/cause_text.h"

namespace perfd {

inline constexpr double kLeastCauseShown = 0.005;
std::string_view CausesTitle(const Answer& answer);

// With its title. The first `explained` rows get their source line, and the way to them.
std::string CausesText(const Report& report, const CauseWords& words, size_t rows,
                       size_t explained);

// Each stuck thread with its stack and its lock, at most `frames` deep; or empty.
std::string StuckText(const Report& report, const CauseWords& words, size_t threads, size_t frames);

// Who had the CPUs that the causes waited for; or empty.
std::string CpuWaitText(const Report& report, const CauseWords& words);

}  // namespace perfd
