// Whether a capture can be made here, and is safe. Each error names the cause and the remedy.
#pragma once

#include "base/status.h"
#include "daemon/capture/kernel_features.h"

namespace perfd {

// Of the running kernel and this process.
absl::Status CheckPreconditions();

// With hardened usercopy, reading user memory takes a lock that the interrupted code may hold, and
// the machine then hangs. Kernel commit d319f344561d ended that.
bool HangsOnReadFromInterrupt(const KernelFeatures& kernel);

}  // namespace perfd
