#pragma once

#include "cli/fleet/clickhouse.h"
#include "cli/profile/filters.h"

namespace perfd {

// The fleet's totals for the filters, summed by the servers. Each service's process is one thread,
// and hosts are kept apart only if they are few. StackEditsOf(filters) remain to be applied.
absl::StatusOr<Profile> LoadFleetProfile(ClickHouse& server, const Filters& filters);

}  // namespace perfd
