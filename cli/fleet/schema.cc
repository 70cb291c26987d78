#include "cli/fleet/schema.h"

#include <fmt/format.h>

#include "cli/fleet/cluster.h"
#include "cli/fleet/sql.h"

namespace perfd {
namespace {

// A cluster may have gained replicas since `fleet init`.
absl::Status CheckReplication(ClickHouse& server, const Schema& schema) {
  if (schema.cluster.empty() || schema.replicated) return absl::OkStatus();
  PERFD_ASSIGN(const ClusterShape shape, ReadClusterShape(server, schema.cluster));
  if (!shape.HasReplicas()) return absl::OkStatus();
  return absl::FailedPreconditionError(fmt::format(
      "the cluster '{}' has replicas, but the tables of {} are not Replicated, so totals would be "
      "partial; run `perfd-ctl fleet init` with the URL of each server",
      schema.cluster, server.url()));
}

// Version 1's table lacks it, and old servers have no ADD COLUMN IF NOT EXISTS.
absl::Status AddReplicatedColumn(ClickHouse& server) {
  PERFD_ASSIGN(const uint64_t found,
               server.SelectNumber(
                   fmt::format("SELECT toUInt64(count()) FROM system.columns WHERE database = {} "
                               "AND table = 'schema' AND name = 'replicated'",
                               SqlText(server.options().database))));
  if (found != 0) return absl::OkStatus();
  return server.Execute(
      fmt::format("ALTER TABLE {} ADD COLUMN replicated UInt8", server.Table("schema")));
}

}  // namespace

absl::StatusOr<Schema> ReadSchema(ClickHouse& server) {
  PERFD_ASSIGN(Schema schema, ReadSchemaToUpgrade(server));
  if (schema.version == kSchemaVersion) {
    PERFD_TRY(CheckReplication(server, schema));
    return schema;
  }
  return absl::FailedPreconditionError(
      fmt::format("{} has version {} of the schema, older than this perfd's {}; run `perfd-ctl "
                  "fleet init` to upgrade it",
                  server.url(), schema.version, kSchemaVersion));
}

absl::StatusOr<Schema> ReadSchemaToUpgrade(ClickHouse& server) {
  const std::string table = server.Table("schema");
  PERFD_ASSIGN(const uint64_t version,
               server.SelectNumber("SELECT toUInt64(max(version)) FROM " + table));
  if (version == 0) {
    return absl::NotFoundError(server.url() + " has half a schema; run `perfd-ctl fleet init`");
  }
  if (version > kSchemaVersion) {
    return absl::FailedPreconditionError(
        fmt::format("{} has version {} of the schema, newer than this perfd's {}; upgrade perfd",
                    server.url(), version, kSchemaVersion));
  }
  Schema schema;
  PERFD_TRY(server.Select(
      fmt::format("SELECT version, retain_days, has_ttl, cluster, urls, written_ns, {} FROM {} "
                  "ORDER BY version DESC, written_ns DESC LIMIT 1",
                  version == 1 ? "toUInt8(0)" : "replicated", table),
      [&](RowReader& row) {
        row.Get(schema.version, schema.retain_days, schema.has_ttl, schema.cluster, schema.urls,
                schema.written_ns, schema.replicated);
      }));
  if (schema.retain_days == 0) return server.NotClickHouse();
  return schema;
}

absl::Status WriteSchema(ClickHouse& server, const Schema& schema) {
  const std::string table = server.Table("schema");
  PERFD_TRY(server.Execute(fmt::format(
      "CREATE TABLE IF NOT EXISTS {} (version UInt32, retain_days UInt32, has_ttl UInt8, "
      "cluster String, urls Array(String), written_ns Int64, replicated UInt8) "
      "ENGINE = MergeTree ORDER BY written_ns",
      table)));
  PERFD_TRY(AddReplicatedColumn(server));
  return server.Execute(fmt::format("INSERT INTO {} VALUES ({}, {}, {:d}, {}, [{}], {}, {:d})",
                                    table, schema.version, schema.retain_days, schema.has_ttl,
                                    SqlText(schema.cluster), SqlTexts(schema.urls),
                                    schema.written_ns, schema.replicated));
}

}  // namespace perfd
