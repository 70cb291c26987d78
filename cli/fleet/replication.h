// Replicated tables, for a cluster whose shards have replicas. A Distributed table reads one
// replica of each shard, so over any other engine its totals would be partial.
//
// `fleet init` takes the steps in this order. Each goes by the tables that it finds, so it can be
// interrupted and repeated.
#pragma once

#include <string>
#include <vector>

#include "cli/fleet/cluster.h"
#include "cli/fleet/schema.h"
#include "cli/fleet/table_move.h"

namespace perfd {

// Changes nothing.
absl::Status CheckCanReplicate(const Member& member, const Schema& schema);
// Frees the names of the tables that are not Replicated.
absl::Status SetAsideUnreplicated(ClickHouse& server, const Schema& schema);
// Once every member has its tables: whether this one sees all the replicas of its shard.
absl::Status CheckReplicasJoined(const Member& member, const Schema& schema);
// Each replica may hold any of its shard's rows, so all are pooled.
absl::Status MoveUnreplicated(ClickHouse& server, const Schema& schema,
                              const MigrationProgress& progress);
absl::Status SyncReplicas(ClickHouse& server, const Schema& schema);

// For a reader: a warning if a shard answers from a replica that lacks rows.
absl::StatusOr<std::vector<std::string>> ReplicaWarnings(ClickHouse& server);

}  // namespace perfd
