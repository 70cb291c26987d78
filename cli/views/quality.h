// How far to trust a report: what is missing from it, and what it cost.
#pragma once

#include <string>

#include "cli/views/report.h"

namespace perfd {

// Call it after the view, since it names the stale source files that the view showed.
std::string QualityText(const Report& report);
JsonObject QualityJson(const Report& report);

// Why a module lacks names or lines, and the remedy.
std::string NamingAdvice(const Tables& tables, const Module& module);

}  // namespace perfd
