#pragma once

#include <cstddef>
#include <cstdint>

#include "base/status.h"

namespace perfd {

inline constexpr size_t kHelperMemoryBytes = size_t{2} << 30;

// Gives up, for good, every privilege and every system call but those that work on memory and on
// the descriptors that the process is handed.
absl::Status EnterSandbox();

// SIGPROF ends the process after this much more CPU time.
void LimitCpuTime(uint32_t seconds);

}  // namespace perfd
