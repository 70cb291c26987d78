#include "cli/fleet/migration.h"

#include <chrono>
#include <map>
#include <thread>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/fleet/sql.h"
#include "cli/fleet/table_definitions.h"

namespace perfd {
namespace {

// Longer than a shipper waits for its insert.
constexpr int64_t kLongestInsertNs = 3 * kMinute;
constexpr std::chrono::milliseconds kInsertPollPeriod{200};

struct OldTable {
  std::string_view name;
  std::string_view renamed;  // while its rows are moved
  std::string_view successor;
  std::string_view values;  // of the successor's columns
  bool by_day = false;
};

// Schema 1 has no counts or variances. Its samples are taken to weigh one period each, as in
// TotalOfPeriods, and a minute of waiting to be one sample.
constexpr OldTable kOldTables[] = {
    {"frames", "frames_v1", kFramesTable,
     "id, day, function, named, file, line, module, build_id, entry, toString(kind), "
     "toString(role), inlined, toUInt32(0)"},
    {"stacks", "stacks_v1", kStacksTable, "id, day, leaf, toString(cut), frames, toUInt32(0)"},
    {"samples", "samples_v1", kSamplesTable,
     "service, host, process, cgroup, unit, container, labels, source, time, idle, "
     "toString(state), toString(reason), stack, weight_ns, period_ns, '', "
     "toUInt64(if(state = 'running' AND period_ns > 0, "
     "greatest(1, round(weight_ns / greatest(period_ns, 1))), 1)), "
     "toFloat32(toFloat64(weight_ns) * least(weight_ns, period_ns))",
     /*by_day=*/true},
};

class ServerMigration {
 public:
  ServerMigration(ClickHouse& server, const Schema& schema, const MigrationProgress& progress)
      : server_(server), schema_(schema), progress_(progress) {}

  // After this, no insert can start on the old tables.
  absl::Status RenameOldTables() {
    PERFD_ASSIGN(const auto engines, FindOldTables());
    for (const OldTable& table : kOldTables) {
      for (const std::string& name :
           {std::string(table.name), fmt::format("{}_local", table.name)}) {
        const auto found = engines.find(name);
        if (found == engines.end()) continue;
        PERFD_TRY(found->second == "Distributed" ? Drop(name) : Rename(name, table));
      }
    }
    return absl::OkStatus();
  }

  absl::Status MoveRenamedTables() {
    for (const OldTable& table : kOldTables) PERFD_TRY(MoveIfPresent(table));
    return absl::OkStatus();
  }

 private:
  // Their engines, by name. The read-only tables that take their names have no Enum8.
  absl::StatusOr<std::map<std::string, std::string>> FindOldTables() {
    std::map<std::string, std::string> engines;
    PERFD_TRY(server_.Select(
        fmt::format("SELECT name, engine FROM system.tables WHERE database = {0} AND name IN "
                    "(SELECT table FROM system.columns WHERE database = {0} AND "
                    "name IN ('kind', 'cut', 'reason') AND type LIKE 'Enum8%')",
                    SqlText(server_.options().database)),
        [&](RowReader& row) {
          std::string name;
          row.Get(name);
          row.Get(engines[name]);
        }));
    return engines;
  }

  absl::Status Drop(std::string_view name) {
    return server_.Execute("DROP TABLE IF EXISTS " + server_.Table(name));
  }

  absl::Status Rename(std::string_view name, const OldTable& table) {
    // After an interruption, an old release's `fleet init` may have made the table again.
    PERFD_TRY(MoveIfPresent(table));
    return server_.Execute(
        fmt::format("RENAME TABLE {} TO {}", server_.Table(name), server_.Table(table.renamed)));
  }

  absl::Status MoveIfPresent(const OldTable& table) {
    PERFD_ASSIGN(const auto engines, FindOldTables());
    if (!engines.contains(std::string(table.renamed))) return absl::OkStatus();
    PERFD_TRY(AwaitInserts(table));
    if (table.by_day) {
      PERFD_TRY(Drop("reports_feed"));  // it reads this table
      PERFD_TRY(MoveDays(table));
    } else {
      PERFD_TRY(Copy(table, "1"));
      progress_(fmt::format("{}: migrated the {}", server_.url(), table.name));
    }
    return Drop(table.renamed);
  }

  // On recent servers, a RENAME does not wait for the inserts that have begun.
  absl::Status AwaitInserts(const OldTable& table) {
    const std::string pattern = fmt::format(R"(^INSERT INTO `?{}`?\.`?{}(_local)?\b)",
                                            server_.options().database, table.name);
    for (const int64_t start_ns = MonotonicNs(); MonotonicNs() - start_ns < kLongestInsertNs;) {
      PERFD_ASSIGN(const uint64_t running,
                   server_.SelectNumber(
                       fmt::format("SELECT toUInt64(count()) FROM system.processes WHERE {}",
                                   SqlMatch("query", pattern))));
      if (running == 0) return absl::OkStatus();
      std::this_thread::sleep_for(kInsertPollPeriod);
    }
    return absl::UnavailableError(
        fmt::format("{} is still inserting into {}; end that query, and repeat `fleet init`",
                    server_.url(), server_.Table(table.name)));
  }

  // One at a time, so that the disk needs room for only one more.
  absl::Status MoveDays(const OldTable& table) {
    const std::string from = server_.Table(table.renamed);
    while (true) {
      uint32_t day = 0;
      PERFD_TRY(server_.Select(fmt::format("SELECT toYYYYMMDD(time) FROM {} LIMIT 1", from),
                               [&](RowReader& row) { row.Get(day); }));
      if (day == 0) return absl::OkStatus();
      PERFD_TRY(Copy(table, fmt::format("toYYYYMMDD(time) = {}", day)));
      PERFD_TRY(server_.Execute(fmt::format("ALTER TABLE {} DROP PARTITION {}", from, day)));
      progress_(fmt::format("{}: migrated the {} of {}-{:02}-{:02}", server_.url(), table.name,
                            day / 10000, day / 100 % 100, day % 100));
    }
  }

  // Both schemas shard samples alike, and a stack may be anywhere, so rows stay on their server.
  absl::Status Copy(const OldTable& table, std::string_view condition) {
    return server_.Execute(fmt::format("INSERT INTO {} SELECT {} FROM {} WHERE {}",
                                       server_.Table(LocalName(table.successor, schema_)),
                                       table.values, server_.Table(table.renamed), condition),
                           kNoHttpTimeout);
  }

  ClickHouse& server_;
  const Schema& schema_;
  const MigrationProgress& progress_;
};

}  // namespace

absl::Status MigrateFromVersion1(std::vector<ClickHouse>& servers, const Schema& schema,
                                 const MigrationProgress& progress) {
  for (ClickHouse& server : servers) {
    PERFD_TRY(ServerMigration(server, schema, progress).RenameOldTables());
  }
  for (ClickHouse& server : servers) {
    PERFD_TRY(ServerMigration(server, schema, progress).MoveRenamedTables());
  }
  return absl::OkStatus();
}

std::vector<std::string> StopVersion1ShippersSql(const ClickHouse& server) {
  const std::string missing = server.Table("upgrade_perfd_on_this_host");
  std::vector<std::string> sql = {
      fmt::format("CREATE TABLE IF NOT EXISTS {} (unused UInt8) ENGINE = Null", missing)};
  for (const OldTable& table : kOldTables) {
    sql.push_back(
        fmt::format("CREATE MATERIALIZED VIEW IF NOT EXISTS {0}_v1_refusal TO {1} AS SELECT 1 AS "
                    "unused FROM {0}",
                    server.Table(table.name), missing));
  }
  sql.push_back("DROP TABLE " + missing);
  return sql;
}

}  // namespace perfd
