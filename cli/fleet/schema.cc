#include "cli/fleet/schema.h"

#include <span>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/fleet/sql.h"
#include "proto/model.h"

namespace perfd {
namespace {

constexpr int kFirstReleaseWithTtl = 20;
// Stacks and frames outlive the samples that refer to them.
constexpr uint32_t kGraceDays = 2;

struct TableDesign {
  std::string_view name;
  std::string columns;
  std::string_view engine;
  std::string_view sharding_key;  // the same for a row and for any that replaces it
  std::string_view age;           // the column that retention goes by
  bool by_day = false;            // whether it is partitioned, and so expires whole days
};

std::string EnumType(std::span<const std::string_view> names) {
  std::vector<std::string> values;
  for (const std::string_view name : names) {
    values.push_back(fmt::format("{} = {}", SqlText(name), values.size()));
  }
  return fmt::format("Enum8({})", fmt::join(values, ", "));
}

// clickhouse_destination.cc writes these columns in this order.
std::vector<TableDesign> TableDesigns() {
  constexpr std::string_view kRoleNames[] = {"", "system-call", "interpreter"};
  return {
      {"frames",
       fmt::format("id UInt64, day Date, function String, named UInt8, file String, line UInt32, "
                   "module String, build_id String, entry UInt64, kind {}, role {}, inlined UInt8",
                   EnumType(kFrameKindNames), EnumType(kRoleNames)),
       "ReplacingMergeTree(day) ORDER BY id", "id", "day"},
      {"stacks",
       fmt::format("id UInt64, day Date, leaf String, cut {}, frames Array(UInt64)",
                   EnumType(kCutNames)),
       "ReplacingMergeTree(day) ORDER BY id", "id", "day"},
      {"reports", "service String, host String, time DateTime('UTC'), labels Array(String)",
       "ReplacingMergeTree(time) ORDER BY (service, host)", "cityHash64(host)", "time"},
      // A row is a running total, so of two with one key the larger is the later.
      {"samples",
       fmt::format("service String, host String, process String, cgroup String, unit String, "
                   "container String, labels Array(String), source UInt64, time DateTime('UTC'), "
                   "idle UInt8, state {}, reason {}, stack UInt64, weight_ns UInt64, "
                   "period_ns UInt64",
                   EnumType(kStateNames), EnumType(kReasonNames)),
       "ReplacingMergeTree(weight_ns) PARTITION BY toYYYYMMDD(time) "
       "ORDER BY (service, time, source, idle, state, reason, stack)",
       "cityHash64(host)", "time", true},
  };
}

// The table that holds a server's own rows.
std::string LocalName(std::string_view table, const Schema& schema) {
  return fmt::format("{}{}", table, schema.cluster.empty() ? "" : "_local");
}

std::vector<std::string> Statements(const ClickHouse& server, const Schema& schema) {
  const std::string& database = server.options().database;
  const auto local = [&](std::string_view name) { return server.Table(LocalName(name, schema)); };
  std::vector<std::string> sql = {"CREATE DATABASE IF NOT EXISTS " + database};
  for (const TableDesign& table : TableDesigns()) {
    sql.push_back(fmt::format(
        "CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = {}{}", local(table.name), table.columns,
        table.engine, schema.has_ttl && table.by_day ? " SETTINGS ttl_only_drop_parts = 1" : ""));
    if (schema.has_ttl) {
      sql.push_back(fmt::format("ALTER TABLE {} MODIFY TTL {} + INTERVAL {} DAY", local(table.name),
                                table.age, schema.retain_days + (table.by_day ? 0 : kGraceDays)));
    }
    if (schema.cluster.empty()) continue;
    sql.push_back(
        fmt::format("CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = Distributed({}, {}, {}, {})",
                    server.Table(table.name), table.columns, SqlText(schema.cluster),
                    SqlText(database), SqlText(LocalName(table.name, schema)), table.sharding_key));
  }
  sql.push_back(fmt::format(
      "CREATE MATERIALIZED VIEW IF NOT EXISTS {} TO {} AS SELECT DISTINCT service, host, time, "
      "labels FROM {}",
      server.Table("reports_feed"), local("reports"), local("samples")));

  // Last, so that a server which has this row has all the rest.
  sql.push_back(fmt::format(
      "CREATE TABLE IF NOT EXISTS {} (version UInt32, retain_days UInt32, has_ttl UInt8, "
      "cluster String, urls Array(String), written_ns Int64) ENGINE = MergeTree ORDER BY "
      "written_ns",
      server.Table("schema")));
  std::vector<std::string> urls;
  for (const std::string& url : schema.urls) urls.push_back(SqlText(url));
  sql.push_back(fmt::format("INSERT INTO {} VALUES ({}, {}, {:d}, {}, [{}], {})",
                            server.Table("schema"), kSchemaVersion, schema.retain_days,
                            schema.has_ttl, SqlText(schema.cluster), fmt::join(urls, ", "),
                            schema.written_ns));
  return sql;
}

// The one value that a query gives.
absl::StatusOr<uint64_t> SelectNumber(ClickHouse& server, const std::string& sql) {
  std::vector<uint64_t> values;
  PERFD_TRY(server.Select(sql, [&](RowReader& row) { row.Get(values.emplace_back()); }));
  if (values.size() != 1) return server.Foreign();
  return values[0];
}

absl::Status CheckCluster(ClickHouse& server, const Schema& schema) {
  if (schema.cluster.empty()) return absl::OkStatus();
  PERFD_ASSIGN(
      const uint64_t size,
      SelectNumber(server, "SELECT toUInt64(count()) FROM system.clusters WHERE cluster = " +
                               SqlText(schema.cluster)));
  if (size == schema.urls.size()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      size == 0 ? fmt::format("{} knows no cluster '{}'; define it under <remote_servers>",
                              server.url(), schema.cluster)
                : fmt::format("the cluster '{}' has {} servers; give the URL of each",
                              schema.cluster, size));
}

// Takes from a server whatever `schema` leaves open, and checks that the two agree.
absl::Status Survey(ClickHouse& server, Schema& schema) {
  PERFD_ASSIGN(const uint64_t release,
               SelectNumber(server, "SELECT toUInt64(splitByChar('.', version())[1])"));
  if (release < kFirstReleaseWithTtl) schema.has_ttl = false;
  PERFD_TRY(CheckCluster(server, schema));
  const absl::StatusOr<Schema> existing = ReadSchema(server);
  if (absl::IsNotFound(existing.status())) return absl::OkStatus();
  PERFD_TRY(existing.status());
  if (schema.retain_days == 0) schema.retain_days = existing->retain_days;
  if (existing->cluster == schema.cluster) return absl::OkStatus();
  return absl::FailedPreconditionError(fmt::format(
      "{} has the schema of {}; repeat that, or choose another --database", server.url(),
      existing->cluster.empty() ? "one server" : "--cluster " + existing->cluster));
}

absl::Status ExpireOnServer(ClickHouse& server, const Schema& schema, int64_t cutoff_seconds) {
  const std::string samples = server.Table(LocalName("samples", schema));
  std::vector<uint32_t> days;
  PERFD_TRY(server.Select(
      fmt::format("SELECT DISTINCT toYYYYMMDD(time) FROM {} WHERE time < toDateTime({})", samples,
                  cutoff_seconds),
      [&](RowReader& row) { row.Get(days.emplace_back()); }));
  for (const TableDesign& table : TableDesigns()) {
    if (table.by_day) continue;
    PERFD_TRY(server.Execute(fmt::format(
        "ALTER TABLE {} DELETE WHERE toDateTime({}) < toDateTime({})",
        server.Table(LocalName(table.name, schema)), table.age, cutoff_seconds - kDay / kSecond)));
  }
  for (const uint32_t day : days) {
    PERFD_TRY(server.Execute(fmt::format("ALTER TABLE {} DROP PARTITION {}", samples, day)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Schema> ReadSchema(ClickHouse& server) {
  const std::string table = server.Table("schema");
  PERFD_ASSIGN(const uint64_t version,
               SelectNumber(server, "SELECT toUInt64(max(version)) FROM " + table));
  if (version == 0) {
    return absl::NotFoundError(server.url() + " has half a schema; run `perfd-ctl fleet init`");
  }
  if (version != kSchemaVersion) {
    return absl::FailedPreconditionError(
        fmt::format("{} has version {} of the schema, newer than this perfd's {}; upgrade perfd",
                    server.url(), version, kSchemaVersion));
  }
  Schema schema;
  PERFD_TRY(server.Select(
      fmt::format("SELECT retain_days, has_ttl, cluster, urls, written_ns FROM {} "
                  "ORDER BY written_ns DESC LIMIT 1",
                  table),
      [&](RowReader& row) {
        row.Get(schema.retain_days, schema.has_ttl, schema.cluster, schema.urls, schema.written_ns);
      }));
  if (schema.retain_days == 0) return server.Foreign();
  return schema;
}

absl::StatusOr<Schema> CreateSchema(std::vector<ClickHouse>& servers, const std::string& cluster,
                                    uint32_t retain_days) {
  Schema schema{retain_days, /*has_ttl=*/true, cluster, {}, UnixNs()};
  for (const ClickHouse& server : servers) schema.urls.push_back(server.url());
  for (ClickHouse& server : servers) PERFD_TRY(Survey(server, schema));
  if (schema.retain_days == 0) schema.retain_days = kDefaultRetainDays;
  for (ClickHouse& server : servers) {
    for (const std::string& sql : Statements(server, schema)) PERFD_TRY(server.Execute(sql));
  }
  PERFD_TRY(ExpireOldDays(servers[0], schema));
  return schema;
}

absl::Status ExpireOldDays(ClickHouse& server, const Schema& schema) {
  if (schema.has_ttl) return absl::OkStatus();
  // By the server's clock: one host with a wrong date must not empty the fleet.
  PERFD_ASSIGN(const uint64_t now_seconds,
               SelectNumber(server, "SELECT toUInt64(toUInt32(now()))"));
  constexpr int64_t kDaySeconds = kDay / kSecond;
  const int64_t cutoff_seconds =
      (static_cast<int64_t>(now_seconds) / kDaySeconds - schema.retain_days) * kDaySeconds;
  PERFD_ASSIGN(
      const uint64_t expired,
      SelectNumber(server,
                   fmt::format("SELECT toUInt64(count()) FROM {} WHERE time < toDateTime({})",
                               server.Table("samples"), cutoff_seconds)));
  if (expired == 0) return absl::OkStatus();
  if (schema.cluster.empty()) return ExpireOnServer(server, schema, cutoff_seconds);
  for (const std::string& url : schema.urls) {
    PERFD_ASSIGN(ClickHouse member, ClickHouse::Create(url, server.options()));
    PERFD_TRY(ExpireOnServer(member, schema, cutoff_seconds));
  }
  return absl::OkStatus();
}

}  // namespace perfd
