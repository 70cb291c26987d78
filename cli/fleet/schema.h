// The table `schema`, in which `fleet init` records on each server what it has set up.
#pragma once

#include <string>
#include <vector>

#include "cli/fleet/clickhouse.h"

namespace perfd {

inline constexpr uint32_t kSchemaVersion = 2;

struct Schema {
  uint32_t version = 0;
  uint32_t retain_days = 0;
  bool has_ttl = false;  // the servers expire rows themselves
  std::string cluster;   // empty for one server
  std::vector<std::string> urls;
  int64_t written_ns = 0;
  bool replicated = false;  // every server's tables are Replicated, and hold all the rows
};

// A schema that is missing is kNotFound, and kFailedPrecondition if it is of another version, or
// would give partial totals.
absl::StatusOr<Schema> ReadSchema(ClickHouse& server);
// The same, but what `fleet init` can mend is a result.
absl::StatusOr<Schema> ReadSchemaToUpgrade(ClickHouse& server);

absl::Status WriteSchema(ClickHouse& server, const Schema& schema);

}  // namespace perfd
