// How far to trust a report: what is missing from it, and what it cost.
#pragma once

#include <map>
#include <span>
#include <string>

#include "cli/views/report.h"

namespace perfd {

// Call it after the view, since it names the stale source files that the view showed.
std::vector<std::string> QualityParagraphs(const Report& report);  // one line, and then notes
std::string QualityText(const Report& report);
JsonObject QualityJson(const Report& report);

// What was given up to bound the memory of a query, or empty.
std::string SummaryNote(const Quality& quality);

// Why each module lacks names or lines, and the remedy. It may run dpkg-query, so ask about all the
// modules in one call.
std::map<ModuleId, std::string> NamingAdvice(const Tables& tables,
                                             std::span<const ModuleId> modules);

}  // namespace perfd
