// `perfd-ctl fleet init`.
#pragma once

#include <string>
#include <vector>

#include "cli/fleet/migration.h"
#include "cli/fleet/schema.h"

namespace perfd {

inline constexpr uint32_t kDefaultRetainDays = 30;

// Creates whatever is missing on each server, migrates an older schema, makes the tables Replicated
// if the cluster has replicas, and sets the retention: with `retain_days` of 0, the one that they
// have, or else the default. `servers` are all those of `cluster`. It can be interrupted at any
// point, and then repeated.
absl::StatusOr<Schema> InitFleet(std::vector<ClickHouse>& servers, const std::string& cluster,
                                 uint32_t retain_days, const MigrationProgress& progress);

}  // namespace perfd
