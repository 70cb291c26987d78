// The fleet as a source of batches.
#pragma once

#include "cli/filter/filters.h"
#include "cli/fleet/clickhouse.h"
#include "proto/stream.h"

namespace perfd {

// Streams the threads' time that the filters select, summed by the servers. Of the filters, only
// StackEditsOf(filters) remain to be applied.
//
// Batches hold `totals`, `notices` and the sampling period, and have no times. There is at least
// one, and the final one is `last`. Each program of a service is one thread, and hosts are kept
// apart only if they are few. A thread and site may have several totals.
//
// Memory does not grow with the answer, which waits in a temporary file: `visit` may be slow, and a
// new segment starts whenever the tables have grown large. An error from `visit` stops the reading.
absl::Status ReadFleet(ClickHouse& server, const Filters& filters, const BatchVisitor& visit);

// From the columns `state`, `reason` and `waits_for`.
Site ReadFleetSite(RowReader& row);

}  // namespace perfd
