// Opening files that another process names. Its paths are its own to choose: they may lead to a
// device, a pipe or a link out of its container.
#pragma once

#include <cstdint>
#include <string>

#include "base/owner.h"

namespace perfd {

// The root directory of a process or thread; empty if it has gone.
UniqueFd OpenRoot(int32_t pid);

// Opens for reading what an O_PATH descriptor refers to, if that is a regular file.
UniqueFd ReopenRegular(const UniqueFd& located);

// These resolve every link as if `root` were "/". The first gives an O_PATH descriptor.
UniqueFd LocateUnder(const UniqueFd& root, const std::string& path);
UniqueFd OpenRegularUnder(const UniqueFd& root, const std::string& path);

}  // namespace perfd
