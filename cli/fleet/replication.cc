#include "cli/fleet/replication.h"

#include <fmt/format.h>

#include "cli/fleet/sql.h"
#include "cli/fleet/table_definitions.h"

namespace perfd {
namespace {

// A healthy replica fetches a new part within a second or two.
constexpr uint64_t kLongestUsualDelaySeconds = 10;

std::string SetAsideName(const TableDefinition& table) {
  return fmt::format("{}_unreplicated", table.name);
}

// What to select from, for one table's row.
std::string ReplicaRow(const ClickHouse& server, std::string_view table, const Schema& schema) {
  return fmt::format("system.replicas WHERE database = {} AND table = {}",
                     SqlText(server.options().database), SqlText(LocalName(table, schema)));
}

absl::Status CheckHasKeeper(ClickHouse& server, const Schema& schema) {
  absl::Status status =
      server.SelectNumber("SELECT toUInt64(count()) FROM system.zookeeper WHERE path = '/'")
          .status();
  if (!absl::IsNotFound(status)) return status;
  return absl::FailedPreconditionError(
      fmt::format("the cluster '{}' has replicas, but {} has no ZooKeeper to keep them alike; give "
                  "it <zookeeper>, or use a cluster with one server in each shard",
                  schema.cluster, server.url()));
}

}  // namespace

absl::Status CheckCanReplicate(const Member& member, const Schema& schema) {
  ClickHouse& server = member.server;
  PERFD_TRY(CheckHasKeeper(server, schema));
  // If the shards were renumbered, a new server would copy another shard, which would count twice.
  const std::string expected = KeeperPath(member, kSamplesTable, schema);
  std::string path = expected;
  PERFD_TRY(server.Select("SELECT zookeeper_path FROM " + ReplicaRow(server, kSamplesTable, schema),
                          [&](RowReader& row) { row.Get(path); }));
  if (path == expected) return absl::OkStatus();
  return absl::FailedPreconditionError(
      fmt::format("{} is now in shard {}, but replicates {}; restore the order of the shards under "
                  "<remote_servers>, and add new ones last",
                  server.url(), member.shard, path));
}

absl::Status SetAsideUnreplicated(ClickHouse& server, const Schema& schema) {
  PERFD_ASSIGN(const EnginesByTable engines, FindTables(server));
  for (const TableDefinition& table : TableDefinitions()) {
    const std::string local = LocalName(table.name, schema);
    const std::string aside = SetAsideName(table);
    const auto found = engines.find(local);
    if (found == engines.end() || IsReplicated(found->second)) continue;
    PERFD_TRY(DropTable(server, kReportsFeed));  // on recent servers, it would follow the table
    // After an interruption, an old release's `fleet init` may have made the table again.
    PERFD_TRY(MoveTable(server, {table.name, aside, local}, [](std::string_view) {}));
    PERFD_TRY(RenameTable(server, local, aside));
  }
  return absl::OkStatus();
}

absl::Status CheckReplicasJoined(const Member& member, const Schema& schema) {
  ClickHouse& server = member.server;
  for (const TableDefinition& table : TableDefinitions()) {
    PERFD_ASSIGN(const uint64_t joined,
                 server.SelectNumber("SELECT toUInt64(total_replicas) FROM " +
                                     ReplicaRow(server, table.name, schema)));
    if (joined >= member.replicas) continue;
    return absl::FailedPreconditionError(
        fmt::format("{} sees {} of its shard's {} replicas; give the URL of each server once, and "
                    "give them all the same <zookeeper>",
                    server.url(), joined, member.replicas));
  }
  return absl::OkStatus();
}

absl::Status MoveUnreplicated(ClickHouse& server, const Schema& schema,
                              const MigrationProgress& progress) {
  for (const TableDefinition& table : TableDefinitions()) {
    const TableMove move{.name = table.name,
                         .from = SetAsideName(table),
                         .to = LocalName(table.name, schema),
                         .by_day = table.by_day};
    PERFD_TRY(MoveTable(server, move, progress));
  }
  return absl::OkStatus();
}

absl::Status SyncReplicas(ClickHouse& server, const Schema& schema) {
  for (const TableDefinition& table : TableDefinitions()) {
    PERFD_TRY(SyncReplica(server, LocalName(table.name, schema)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> ReplicaWarnings(ClickHouse& server) {
  PERFD_ASSIGN(const Schema schema, ReadSchema(server));
  std::vector<std::string> warnings;
  if (!schema.replicated) return warnings;
  const absl::StatusOr<uint64_t> behind = server.SelectNumber(fmt::format(
      "SELECT toUInt64(countIf(absolute_delay > {})) FROM {} WHERE database = {}",
      kLongestUsualDelaySeconds, server.Table(kReplicasTable), SqlText(server.options().database)));
  if (!behind.ok()) {
    warnings.push_back(
        fmt::format("cannot tell if the replicas are up to date: {}", Message(behind.status())));
  } else if (*behind > 0) {
    warnings.emplace_back(
        "a replica is behind, so totals may be partial; check that its shard's other servers and "
        "ZooKeeper are up");
  }
  return warnings;
}

}  // namespace perfd
