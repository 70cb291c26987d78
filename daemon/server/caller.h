#pragma once

#include <sys/socket.h>

#include <optional>

#include "daemon/capture/options.h"

namespace perfd {

// The user at the other end of a connection.
struct Caller {
  ucred credentials{};
  // Unless they are root or a member of the group, who may see everything.
  std::optional<Owner> owner;
};

}  // namespace perfd
