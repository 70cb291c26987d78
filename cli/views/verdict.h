// The answer in a few sentences: the cause, and only then the symptom.
#pragma once

#include <string>

#include "cli/views/report.h"

namespace perfd {

inline constexpr size_t kLongestVerdict = 400;  // characters

// Untrusted text.
std::string VerdictText(const Report& report);
JsonObject VerdictJson(const Report& report);

}  // namespace perfd
