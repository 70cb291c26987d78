// The CPUs that a job may run on.
#pragma once

#include <span>
#include <vector>

#include "base/status.h"

namespace perfd {

// This process's CPUs. Every core comes once before any comes again as its second hardware thread.
absl::StatusOr<std::vector<int>> AllowedCpus();

absl::Status PinTo(std::span<const int> cpus);

// Since boot, in clock ticks' precision.
struct CpuTimes {
  int64_t busy_ns = 0;
  int64_t stolen_ns = 0;  // by the hypervisor
};
absl::StatusOr<CpuTimes> ReadCpuTimes(std::span<const int> cpus);

}  // namespace perfd
