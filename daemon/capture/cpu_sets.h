// Which CPUs the machine has, and which a process may use.
#pragma once

#include <cstdint>
#include <set>
#include <string_view>

namespace perfd {

using CpuSet = std::set<int>;

// The kernel's notation: "0-3,8".
CpuSet ParseCpuList(std::string_view text);

int OnlineCpus();
// Those of the boot parameters isolcpus and nohz_full, and of isolated cpusets.
CpuSet IsolatedCpus();
// Empty if the process has gone. 0 is the caller.
CpuSet AllowedCpus(int32_t pid);

}  // namespace perfd
