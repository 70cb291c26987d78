#include "cli/fleet/migration.h"

#include <fmt/format.h>

#include "cli/fleet/sql.h"
#include "cli/fleet/table_definitions.h"

namespace perfd {
namespace {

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
        PERFD_TRY(found->second == "Distributed" ? DropTable(server_, name) : Rename(name, table));
      }
    }
    return absl::OkStatus();
  }

  absl::Status MoveRenamedTables() {
    for (const OldTable& table : kOldTables) PERFD_TRY(MoveIfPresent(table));
    return absl::OkStatus();
  }

 private:
  // The read-only tables that take their names have no Enum8.
  absl::StatusOr<EnginesByTable> FindOldTables() {
    return FindTables(server_,
                      fmt::format("name IN (SELECT table FROM system.columns WHERE database = {} "
                                  "AND name IN ('kind', 'cut', 'reason') AND type LIKE 'Enum8%')",
                                  SqlText(server_.options().database)));
  }

  absl::Status Rename(std::string_view name, const OldTable& table) {
    // After an interruption, an old release's `fleet init` may have made the table again.
    PERFD_TRY(MoveIfPresent(table));
    return RenameTable(server_, name, table.renamed);
  }

  // Both schemas shard samples alike, and a stack may be anywhere, so rows stay on their shard.
  absl::Status MoveIfPresent(const OldTable& table) {
    PERFD_ASSIGN(const auto engines, FindOldTables());
    const std::string from(table.renamed);
    if (!engines.contains(from)) return absl::OkStatus();
    if (table.by_day) PERFD_TRY(DropTable(server_, kReportsFeed));  // it reads this table
    return MoveTable(
        server_,
        {table.name, from, LocalName(table.successor, schema_), table.values, table.by_day},
        progress_);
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
