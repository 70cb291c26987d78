#pragma once

#include <string>

#include "cli/views/report.h"

namespace perfd {

// "shop (pid 41) · 10.0 s · 4 threads, 1 idle throughout (10.0 s)"
std::string HeadingText(const Report& report);

}  // namespace perfd
