#pragma once

#include <string>

#include "cli/ship/shipper.h"

namespace perfd {

struct FollowOptions {
  std::string socket;       // empty for the default
  std::string directory;    // holds the cursor
  std::string destination;  // as `status` shows it
  int64_t interval_ns = 0;
  bool once = false;
  Warner warn;
};

// Ships the daemon's history from the cursor on, and tells the daemon how far it has got. Unless
// `once`, it outlasts the daemon's restarts and returns only with an error. It may be killed at
// any moment.
absl::Status FollowHistory(const FollowOptions& options, Shipper& shipper, Sender& sender);

}  // namespace perfd
