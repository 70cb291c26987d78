#include "cli/fleet/table_definitions.h"

#include <algorithm>
#include <cctype>

#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/fleet/sql.h"

namespace perfd {
namespace {

// Stacks and frames outlive the samples that refer to them.
constexpr uint32_t kGraceDays = 2;

// cli/ship/clickhouse_rows.cc writes all these columns in this order.
constexpr std::string_view kFrameColumns =
    "id UInt64, day Date, function String, named UInt8, file String, line UInt32, module String, "
    "build_id String, entry UInt64, kind String, role String, inlined UInt8";
constexpr std::string_view kStackColumns =
    "id UInt64, day Date, leaf String, cut String, frames Array(UInt64)";
constexpr std::string_view kSourceColumns =
    "service String, host String, process String, cgroup String, unit String, container String, "
    "labels Array(String), source UInt64, time DateTime('UTC')";

std::string Version1SampleColumns() {
  return fmt::format(
      "{}, idle UInt8, state String, reason String, stack UInt64, weight_ns UInt64, "
      "period_ns UInt64",
      kSourceColumns);
}

// Rows are running totals. Of two with one key, the later has the larger `growing` column.
TableDefinition TotalsTable(std::string_view name, std::string columns, std::string_view growing,
                            std::string_view key) {
  return {.name = name,
          .columns = std::move(columns),
          .version = growing,
          .keys = fmt::format("PARTITION BY toYYYYMMDD(time) ORDER BY (service, time, source, {})",
                              key),
          .sharding_key = "cityHash64(host)",
          .age = "time",
          .by_day = true};
}

// All rows of an insert have one `shard_key`, so it makes one part. Sharded by id, it would make
// one on every shard, and more shards would not share that work. The price is a copy of a common
// stack on each shard.
TableDefinition ContentTable(std::string_view name, std::string_view columns) {
  return {.name = name,
          .columns = fmt::format("{}, shard_key UInt32", columns),
          .version = "day",
          .keys = "ORDER BY id",
          .sharding_key = "shard_key",
          .age = "day"};
}

// "a, b" of "a String, b String".
std::string ColumnNames(std::string_view columns) {
  std::vector<std::string_view> names;
  for (const std::string_view column : Split(columns, ',')) names.push_back(Split(column, ' ')[0]);
  return fmt::format("{}", fmt::join(names, ", "));
}

// In a path, '/' would begin another node, and '{' a macro.
std::string KeeperName(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; }, '_');
  return text;
}

std::string TtlClause(const TableDefinition& table, const Schema& schema) {
  return fmt::format("TTL {} + INTERVAL {} DAY", table.age,
                     schema.retain_days + (table.by_day ? 0 : kGraceDays));
}

// A replica needs only a name that the others lack, so its URL serves, and no <macros> are needed.
std::string EngineClauses(const Member& member, const TableDefinition& table,
                          const Schema& schema) {
  std::string sql = schema.replicated
                        ? fmt::format("ReplicatedReplacingMergeTree({}, {}, {})",
                                      SqlText(KeeperPath(member, table.name, schema)),
                                      SqlText(KeeperName(member.server.url())), table.version)
                        : fmt::format("ReplacingMergeTree({})", table.version);
  sql += " " + table.keys;
  if (!schema.has_ttl) return sql;
  return fmt::format("{} {}{}", sql, TtlClause(table, schema),
                     table.by_day ? " SETTINGS ttl_only_drop_parts = 1" : "");
}

}  // namespace

std::vector<TableDefinition> TableDefinitions() {
  const std::string samples =
      Version1SampleColumns() + ", waits_for String, sample_count UInt64, variance Float32";
  const std::string events = fmt::format(
      "{}, event String, event_unit String, stack UInt64, amount Int64, sample_count UInt64",
      kSourceColumns);
  return {
      ContentTable(kFramesTable, kFrameColumns),
      ContentTable(kStacksTable, kStackColumns),
      {kReportsTable, "service String, host String, time DateTime('UTC'), labels Array(String)",
       "time", "ORDER BY (service, host)", "cityHash64(host)", "time"},
      TotalsTable(kSamplesTable, samples, "weight_ns", "idle, state, reason, waits_for, stack"),
      TotalsTable(kTaskSamplesTable, samples + ", created_at UInt64", "weight_ns",
                  "idle, state, reason, waits_for, stack, created_at"),
      // An amount can shrink, as when memory is released.
      TotalsTable(kEventsTable, events, "sample_count", "event, event_unit, stack"),
  };
}

std::string LocalName(std::string_view table, const Schema& schema) {
  return fmt::format("{}{}", table, schema.cluster.empty() ? "" : "_local");
}

std::string KeeperPath(const Member& member, std::string_view table, const Schema& schema) {
  return fmt::format("/clickhouse/perfd/{}/{}/{}/{}", KeeperName(schema.cluster),
                     member.server.options().database, member.shard, table);
}

std::string SetRetentionSql(const ClickHouse& server, const TableDefinition& table,
                            const Schema& schema) {
  return fmt::format("ALTER TABLE {} MODIFY {}", server.Table(LocalName(table.name, schema)),
                     TtlClause(table, schema));
}

std::vector<std::string> CreateTablesSql(const Member& member, const Schema& schema) {
  const ClickHouse& server = member.server;
  const std::string& database = server.options().database;
  std::vector<std::string> sql = {"CREATE DATABASE IF NOT EXISTS " + database};
  for (const TableDefinition& table : TableDefinitions()) {
    const std::string local = LocalName(table.name, schema);
    sql.push_back(fmt::format("CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = {}", server.Table(local),
                              table.columns, EngineClauses(member, table, schema)));
    if (schema.cluster.empty()) continue;
    sql.push_back(
        fmt::format("CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = Distributed({}, {}, {}, {})",
                    server.Table(table.name), table.columns, SqlText(schema.cluster),
                    SqlText(database), SqlText(local), table.sharding_key));
  }
  if (schema.replicated) {
    sql.push_back(
        fmt::format("CREATE TABLE IF NOT EXISTS {} (database String, absolute_delay UInt64) "
                    "ENGINE = Distributed({}, 'system', 'replicas')",
                    server.Table(kReplicasTable), SqlText(schema.cluster)));
  }
  return sql;
}

std::vector<std::string> CreateViewsSql(const ClickHouse& server, const Schema& schema) {
  std::vector<std::string> sql;
  // A Merge table passes FINAL and conditions on to the table's index. An old server's View would
  // read every row.
  const auto add = [&](std::string_view name, std::string_view columns, std::string_view table) {
    sql.push_back(fmt::format("CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = Merge({}, '^{}$')",
                              server.Table(name), columns, SqlText(server.options().database),
                              table));
  };
  // Schema 1 had each id on one shard, and joins may count on that.
  const auto alias_once = [&](std::string_view name, std::string_view columns,
                              std::string_view table) {
    if (schema.cluster.empty()) return add(name, columns, table);
    add(LocalName(name, schema), columns, LocalName(table, schema));
    sql.push_back(fmt::format("CREATE VIEW IF NOT EXISTS {} AS SELECT {} FROM {} LIMIT 1 BY id",
                              server.Table(name), ColumnNames(columns), server.Table(table)));
  };
  alias_once("frames", kFrameColumns, kFramesTable);
  alias_once("stacks", kStackColumns, kStacksTable);
  add("samples", Version1SampleColumns(), kSamplesTable);
  if (!schema.cluster.empty()) {
    add(LocalName("samples", schema), Version1SampleColumns(), LocalName(kSamplesTable, schema));
  }
  sql.push_back(fmt::format(
      "CREATE MATERIALIZED VIEW IF NOT EXISTS {} TO {} AS SELECT DISTINCT service, host, time, "
      "labels FROM {}",
      server.Table(kReportsFeed), server.Table(LocalName(kReportsTable, schema)),
      server.Table(LocalName(kSamplesTable, schema))));
  return sql;
}

}  // namespace perfd
