#include "cli/fleet/schema.h"

#include <fmt/format.h>

#include "cli/fleet/sql.h"

namespace perfd {

absl::StatusOr<Schema> ReadSchema(ClickHouse& server) {
  PERFD_ASSIGN(Schema schema, ReadSchemaToUpgrade(server));
  if (schema.version == kSchemaVersion) return schema;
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
      fmt::format("SELECT version, retain_days, has_ttl, cluster, urls, written_ns FROM {} "
                  "ORDER BY version DESC, written_ns DESC LIMIT 1",
                  table),
      [&](RowReader& row) {
        row.Get(schema.version, schema.retain_days, schema.has_ttl, schema.cluster, schema.urls,
                schema.written_ns);
      }));
  if (schema.retain_days == 0) return server.NotClickHouse();
  return schema;
}

absl::Status WriteSchema(ClickHouse& server, const Schema& schema) {
  const std::string table = server.Table("schema");
  PERFD_TRY(server.Execute(fmt::format(
      "CREATE TABLE IF NOT EXISTS {} (version UInt32, retain_days UInt32, has_ttl UInt8, "
      "cluster String, urls Array(String), written_ns Int64) ENGINE = MergeTree ORDER BY "
      "written_ns",
      table)));
  return server.Execute(fmt::format("INSERT INTO {} VALUES ({}, {}, {:d}, {}, [{}], {})", table,
                                    schema.version, schema.retain_days, schema.has_ttl,
                                    SqlText(schema.cluster), SqlTexts(schema.urls),
                                    schema.written_ns));
}

}  // namespace perfd
