// The output of `perfd-ctl scale`.
#pragma once

#include <string>

#include "cli/jobs/scaling.h"

namespace perfd {

std::string ScaleText(const Scaling& scaling, const Terminal& terminal);
std::string ScaleJson(const Scaling& scaling);

}  // namespace perfd
