#pragma once

#include <cstdint>
#include <string>

namespace perfd {

// "overhead 0.4%" of the CPUs' capacity. A very short capture's cost is mostly that of naming,
// which comes after it, so there it is "cost 12 ms of CPU".
std::string OverheadLabel(int64_t cost_ns, int64_t capacity_ns);

}  // namespace perfd
