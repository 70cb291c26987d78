#include "cli/fleet/init.h"

#include <set>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/fleet/replication.h"
#include "cli/fleet/retention.h"
#include "cli/fleet/table_definitions.h"

namespace perfd {
namespace {

constexpr int kFirstReleaseWithTtl = 20;

absl::Status ReconcileCluster(ClickHouse& server, Schema& schema) {
  if (schema.cluster.empty()) return absl::OkStatus();
  PERFD_ASSIGN(const ClusterShape shape, ReadClusterShape(server, schema.cluster));
  if (shape.HasReplicas()) schema.replicated = true;
  const size_t size = shape.Servers();
  if (size == schema.urls.size()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      size == 0 ? fmt::format("{} knows no cluster '{}'; define it under <remote_servers>",
                              server.url(), schema.cluster)
                : fmt::format("the cluster '{}' has {} servers; give the URL of each",
                              schema.cluster, size));
}

// Takes from a server whatever `schema` leaves open, and checks that the two agree. Returns the
// schema that the server has: of version 0 if none.
absl::StatusOr<Schema> Reconcile(ClickHouse& server, Schema& schema) {
  PERFD_ASSIGN(const uint64_t release,
               server.SelectNumber("SELECT toUInt64(splitByChar('.', version())[1])"));
  if (release < kFirstReleaseWithTtl) schema.has_ttl = false;
  PERFD_TRY(ReconcileCluster(server, schema));
  const absl::StatusOr<Schema> existing = ReadSchemaToUpgrade(server);
  if (absl::IsNotFound(existing.status())) return Schema();
  PERFD_TRY(existing.status());
  if (schema.retain_days == 0) schema.retain_days = existing->retain_days;
  if (existing->replicated) schema.replicated = true;
  if (existing->cluster == schema.cluster) return *existing;
  return absl::FailedPreconditionError(fmt::format(
      "{} has the schema of {}; repeat that, or choose another --database", server.url(),
      existing->cluster.empty() ? "one server" : "--cluster " + existing->cluster));
}

absl::Status ExecuteAll(ClickHouse& server, const std::vector<std::string>& statements) {
  for (const std::string& sql : statements) PERFD_TRY(server.Execute(sql));
  return absl::OkStatus();
}

// Once in each shard, since replicas pass an ALTER on.
absl::Status SetRetention(const std::vector<Member>& members, const Schema& schema) {
  if (!schema.has_ttl) return absl::OkStatus();
  std::set<std::pair<uint32_t, std::string_view>> done;
  for (const Member& member : members) {
    PERFD_ASSIGN(const EnginesByTable existing, FindTables(member.server));
    for (const TableDefinition& table : TableDefinitions()) {
      if (!existing.contains(LocalName(table.name, schema))) continue;
      if (!done.emplace(member.shard, table.name).second) continue;
      PERFD_TRY(member.server.Execute(SetRetentionSql(member.server, table, schema)));
    }
  }
  return absl::OkStatus();
}

absl::Status CreateTables(const std::vector<Member>& members, const Schema& schema) {
  // First, since a new replica is refused unless its TTL is that of the others.
  PERFD_TRY(SetRetention(members, schema));
  for (const Member& member : members) {
    PERFD_TRY(ExecuteAll(member.server, CreateTablesSql(member, schema)));
  }
  return absl::OkStatus();
}

absl::Status CreateReplicatedTables(const std::vector<Member>& members, const Schema& schema,
                                    const MigrationProgress& progress) {
  for (const Member& member : members) PERFD_TRY(CheckCanReplicate(member, schema));
  for (const Member& member : members) PERFD_TRY(SetAsideUnreplicated(member.server, schema));
  PERFD_TRY(CreateTables(members, schema));
  for (const Member& member : members) PERFD_TRY(CheckReplicasJoined(member, schema));
  for (const Member& member : members) PERFD_TRY(MoveUnreplicated(member.server, schema, progress));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Schema> InitFleet(std::vector<ClickHouse>& servers, const std::string& cluster,
                                 uint32_t retain_days, const MigrationProgress& progress) {
  Schema schema{kSchemaVersion, retain_days, /*has_ttl=*/true, cluster, {}, UnixNs()};
  for (const ClickHouse& server : servers) schema.urls.push_back(server.url());
  std::vector<ClickHouse*> at_version_1;
  bool all_were_replicated = true;
  for (ClickHouse& server : servers) {
    PERFD_ASSIGN(const Schema existing, Reconcile(server, schema));
    if (existing.version == 1) at_version_1.push_back(&server);
    if (!existing.replicated) all_were_replicated = false;
  }
  if (schema.retain_days == 0) schema.retain_days = kDefaultRetainDays;
  PERFD_ASSIGN(const std::vector<Member> members,
               PlaceServers(servers, cluster, schema.replicated));

  PERFD_TRY(schema.replicated ? CreateReplicatedTables(members, schema, progress)
                              : CreateTables(members, schema));
  PERFD_TRY(MigrateFromVersion1(servers, schema, progress));
  for (ClickHouse& server : servers) PERFD_TRY(ExecuteAll(server, CreateViewsSql(server, schema)));
  for (ClickHouse* server : at_version_1) {
    PERFD_TRY(ExecuteAll(*server, StopVersion1ShippersSql(*server)));
  }
  if (schema.replicated && !all_were_replicated) {
    for (ClickHouse& server : servers) PERFD_TRY(SyncReplicas(server, schema));
  }
  // Last, so that if any server has this row, every server has all the rest.
  for (ClickHouse& server : servers) PERFD_TRY(WriteSchema(server, schema));
  PERFD_TRY(ExpireOldDays(servers[0], schema));
  return schema;
}

}  // namespace perfd
