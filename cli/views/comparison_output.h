// A comparison, as text and as JSON.
#pragma once

#include <string>

#include "cli/analysis/comparison.h"
#include "cli/views/terminal.h"

namespace perfd {

std::string ComparisonText(const Comparison& comparison, const Terminal& terminal, size_t rows);
std::string ComparisonJson(const Comparison& comparison);

}  // namespace perfd
