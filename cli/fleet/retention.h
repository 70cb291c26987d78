#pragma once

#include "cli/fleet/schema.h"

namespace perfd {

// Does the work of a TTL on the servers that are too old to have one. It is cheap when no day has
// expired, and any number of callers may race.
absl::Status ExpireOldDays(ClickHouse& server, const Schema& schema);

}  // namespace perfd
