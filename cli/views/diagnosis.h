#pragma once

#include <string>
#include <vector>

#include "cli/analysis/diagnose.h"
#include "cli/views/report.h"

namespace perfd {

// The diagnoses are of the report's profile.
std::string DiagnosisText(const Report& report, const std::vector<Diagnosis>& diagnoses);
std::string DiagnosisJson(const Report& report, const std::vector<Diagnosis>& diagnoses);

}  // namespace perfd
