// Arguments can hold secrets, so a caller gets only those that it could read in /proc.
#pragma once

#include <sys/socket.h>

#include <string_view>

#include "daemon/capture/options.h"

namespace perfd {

ArgumentRights ArgumentRightsOf(const ucred& caller);

// Whether the process is in the daemon's PID namespace.
bool SharesOurPids(int32_t pid);

// From the text of /proc/PID/mountinfo: whether that process's /proc shows other users' processes.
bool ProcShowsOthers(std::string_view mountinfo);

}  // namespace perfd
