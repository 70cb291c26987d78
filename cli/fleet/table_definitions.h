// The fleet's tables (docs/fleet.md), and the statements that create them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/fleet/cluster.h"
#include "cli/fleet/schema.h"

namespace perfd {

// An insert gives values without column names, so a table's name changes whenever its columns do.
inline constexpr std::string_view kSamplesTable = "samples_v2";
inline constexpr std::string_view kTaskSamplesTable = "task_samples_v2";
inline constexpr std::string_view kEventsTable = "events_v2";
inline constexpr std::string_view kStacksTable = "stacks_v2";
inline constexpr std::string_view kFramesTable = "frames_v2";
inline constexpr std::string_view kReportsTable = "reports";
inline constexpr std::string_view kReportsFeed = "reports_feed";  // the view that fills it
// system.replicas, of one replica of each shard.
inline constexpr std::string_view kReplicasTable = "replicas";

struct TableDefinition {
  std::string_view name;
  std::string columns;
  std::string_view version;       // of rows with one key, the one with most in this column stays
  std::string keys;               // the clauses PARTITION BY and ORDER BY
  std::string_view sharding_key;  // the same for a total and for any that replaces it
  std::string_view age;           // the column that retention goes by
  bool by_day = false;            // whether it is partitioned, and so expires whole days
};
std::vector<TableDefinition> TableDefinitions();

// The table that holds a server's own rows.
std::string LocalName(std::string_view table, const Schema& schema);

// Where ZooKeeper keeps what the replicas of the member's shard share.
std::string KeeperPath(const Member& member, std::string_view table, const Schema& schema);

// For a table that exists, on a server that has TTLs.
std::string SetRetentionSql(const ClickHouse& server, const TableDefinition& table,
                            const Schema& schema);

// Both lists can be run any number of times. The first creates the tables that hold rows. The
// second needs schema 1's tables to be gone: it puts read-only ones under their names, and makes
// inserts of samples update `reports`.
std::vector<std::string> CreateTablesSql(const Member& member, const Schema& schema);
std::vector<std::string> CreateViewsSql(const ClickHouse& server, const Schema& schema);

}  // namespace perfd
