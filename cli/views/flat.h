// Tables of total and self time, by function, line or module.
#pragma once

#include <string>

#include "cli/views/report.h"

namespace perfd {

// The keys that have time: by self time and then total, or by total alone.
std::vector<uint32_t> RankCosts(const std::vector<Cost>& costs, bool by_self);

// The functions with the most self time.
std::string FunctionsText(const Report& report, size_t rows);

// A frame's function, file, line and module.
JsonObject FrameJson(const Tables& tables, FrameId id);

}  // namespace perfd
