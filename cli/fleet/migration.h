// Moves the rows of schema 1 into schema 2's tables. Its enumerations were Enum8 columns in the
// tables' keys, which no ALTER can change.
//
// No progress is recorded: each step goes by the tables that it finds. Rows keep their keys, so one
// that is copied twice, or sent again by a shipper, counts once.
#pragma once

#include <string>
#include <vector>

#include "cli/fleet/schema.h"
#include "cli/fleet/table_move.h"

namespace perfd {

// Schema 2's tables must exist. Schema 1's are gone when it succeeds, if there were any.
absl::Status MigrateFromVersion1(std::vector<ClickHouse>& servers, const Schema& schema,
                                 const MigrationProgress& progress);

// A running shipper of schema 1 would take the read-only tables' refusal for an outage, and retry
// for ever. It exits only if a table is missing, and reads the schema's version when it restarts.
// These statements make its inserts fail that way, with views into a table that does not exist.
std::vector<std::string> StopVersion1ShippersSql(const ClickHouse& server);

}  // namespace perfd
