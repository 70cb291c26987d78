// The fleet's tables (docs/fleet.md), and how long they keep rows.
#pragma once

#include <string>
#include <vector>

#include "cli/fleet/clickhouse.h"

namespace perfd {

inline constexpr uint32_t kSchemaVersion = 1;
inline constexpr uint32_t kDefaultRetainDays = 30;

// What `fleet init` recorded on each server.
struct Schema {
  uint32_t retain_days = 0;
  bool has_ttl = false;  // the servers expire rows themselves
  std::string cluster;   // empty for one server
  std::vector<std::string> urls;
  int64_t written_ns = 0;
};

// A schema that is missing is kNotFound, and one of another version kFailedPrecondition.
absl::StatusOr<Schema> ReadSchema(ClickHouse& server);

// Creates whatever is missing on each server, and sets the retention: with `retain_days` of 0, the
// one that they have, or else the default. `servers` are all those of `cluster`.
absl::StatusOr<Schema> CreateSchema(std::vector<ClickHouse>& servers, const std::string& cluster,
                                    uint32_t retain_days);

// Does the work of a TTL on the servers that are too old to have one. It is cheap when no day has
// expired, and any number of callers may race.
absl::Status ExpireOldDays(ClickHouse& server, const Schema& schema);

}  // namespace perfd
