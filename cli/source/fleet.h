// The fleet as a source.
#pragma once

#include <string>

#include "cli/filter/filters.h"
#include "cli/fleet/clickhouse.h"
#include "cli/source/source.h"

namespace perfd {

// The servers do the selecting, so of the filters only StackEditsOf(filters) remain to be applied.
absl::StatusOr<Source> FleetSource(const std::string& url, const FleetOptions& options,
                                   const Filters& filters);

}  // namespace perfd
