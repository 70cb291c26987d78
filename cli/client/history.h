#pragma once

#include <functional>
#include <string_view>

#include "cli/client/capture.h"

namespace perfd {

// Visits the batches of the daemon's history that overlap the Unix times, in the order written.
// Damage goes to `warn`, and costs the rest of one segment. kNotFound if there is no such batch.
absl::Status ReadHistory(const Daemon& daemon, int64_t since_ns, int64_t until_ns,
                         const BatchVisitor& visit,
                         const std::function<void(std::string_view)>& warn);

}  // namespace perfd
