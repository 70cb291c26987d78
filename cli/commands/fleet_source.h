// The fleet as a SOURCE.
#pragma once

#include <string>
#include <vector>

#include "cli/fleet/clickhouse.h"
#include "cli/profile/filters.h"

namespace perfd {

// --service, which is short for --label service=NAME.
void DeclareServiceFilter(Flags& flags, Filters& filters);

// Reads and filters it. `selectors` stand where files would (ApplySelector). Warnings go to stderr.
absl::StatusOr<Profile> LoadFleet(const std::string& url, const FleetOptions& options,
                                  const std::vector<std::string>& selectors, Filters filters);

}  // namespace perfd
