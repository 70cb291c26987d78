// Where the shipper keeps its cursor, and the batches that it has set aside.
#pragma once

#include <string>

#include "base/status.h"

namespace perfd {

// A directory of the destination's own under `root`, which by default is systemd's or the user's
// directory for state. It is not created.
absl::StatusOr<std::string> StateDirectory(std::string root, const std::string& socket,
                                           const std::string& destination);

absl::Status MakeDirectories(const std::string& path);

}  // namespace perfd
