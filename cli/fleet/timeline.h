// The fleet over time, without stacks.
#pragma once

#include "cli/filter/filters.h"
#include "cli/fleet/clickhouse.h"
#include "proto/stream.h"

namespace perfd {

// From the first selected interval to the last. kNotFound if there is none.
absl::StatusOr<TimeWindow> FleetExtent(ClickHouse& server, const Filters& filters);

// One batch of totals for each step of time that has any, in at most about `steps` steps. Processes
// have a host only `by_host`. The first batch has no time: it names each host with its labels.
absl::Status ReadFleetTimeline(ClickHouse& server, const Filters& filters, int64_t steps,
                               bool by_host, const BatchVisitor& visit);

}  // namespace perfd
