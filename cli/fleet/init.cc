#include "cli/fleet/init.h"

#include <fmt/format.h>

#include "base/units.h"
#include "cli/fleet/retention.h"
#include "cli/fleet/sql.h"
#include "cli/fleet/table_definitions.h"

namespace perfd {
namespace {

constexpr int kFirstReleaseWithTtl = 20;

absl::Status CheckCluster(ClickHouse& server, const Schema& schema) {
  if (schema.cluster.empty()) return absl::OkStatus();
  PERFD_ASSIGN(
      const uint64_t size,
      server.SelectNumber("SELECT toUInt64(count()) FROM system.clusters WHERE cluster = " +
                          SqlText(schema.cluster)));
  if (size == schema.urls.size()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      size == 0 ? fmt::format("{} knows no cluster '{}'; define it under <remote_servers>",
                              server.url(), schema.cluster)
                : fmt::format("the cluster '{}' has {} servers; give the URL of each",
                              schema.cluster, size));
}

// Takes from a server whatever `schema` leaves open, and checks that the two agree. Returns the
// version that the server has, or 0.
absl::StatusOr<uint32_t> Reconcile(ClickHouse& server, Schema& schema) {
  PERFD_ASSIGN(const uint64_t release,
               server.SelectNumber("SELECT toUInt64(splitByChar('.', version())[1])"));
  if (release < kFirstReleaseWithTtl) schema.has_ttl = false;
  PERFD_TRY(CheckCluster(server, schema));
  const absl::StatusOr<Schema> existing = ReadSchemaToUpgrade(server);
  if (absl::IsNotFound(existing.status())) return 0;
  PERFD_TRY(existing.status());
  if (schema.retain_days == 0) schema.retain_days = existing->retain_days;
  if (existing->cluster == schema.cluster) return existing->version;
  return absl::FailedPreconditionError(fmt::format(
      "{} has the schema of {}; repeat that, or choose another --database", server.url(),
      existing->cluster.empty() ? "one server" : "--cluster " + existing->cluster));
}

absl::Status ExecuteAll(ClickHouse& server, const std::vector<std::string>& statements) {
  for (const std::string& sql : statements) PERFD_TRY(server.Execute(sql));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Schema> InitFleet(std::vector<ClickHouse>& servers, const std::string& cluster,
                                 uint32_t retain_days, const MigrationProgress& progress) {
  Schema schema{kSchemaVersion, retain_days, /*has_ttl=*/true, cluster, {}, UnixNs()};
  for (const ClickHouse& server : servers) schema.urls.push_back(server.url());
  std::vector<ClickHouse*> at_version_1;
  for (ClickHouse& server : servers) {
    PERFD_ASSIGN(const uint32_t version, Reconcile(server, schema));
    if (version == 1) at_version_1.push_back(&server);
  }
  if (schema.retain_days == 0) schema.retain_days = kDefaultRetainDays;

  for (ClickHouse& server : servers) PERFD_TRY(ExecuteAll(server, CreateTablesSql(server, schema)));
  PERFD_TRY(MigrateFromVersion1(servers, schema, progress));
  for (ClickHouse& server : servers) PERFD_TRY(ExecuteAll(server, CreateViewsSql(server, schema)));
  for (ClickHouse* server : at_version_1) {
    PERFD_TRY(ExecuteAll(*server, StopVersion1ShippersSql(*server)));
  }
  // Last, so that if any server has this row, every server has all the rest.
  for (ClickHouse& server : servers) PERFD_TRY(WriteSchema(server, schema));
  PERFD_TRY(ExpireOldDays(servers[0], schema));
  return schema;
}

}  // namespace perfd
