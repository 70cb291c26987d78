#pragma once

#include <string>

#include "proto/model.h"

namespace perfd {

// "overhead 0.4%" of the CPUs' capacity. A very short capture's cost is mostly that of naming,
// which comes after it, so there it is "cost 12 ms of CPU".
std::string OverheadLabel(TotalNs cost_ns, TotalNs capacity_ns);

}  // namespace perfd
