#include "cli/fleet/table_move.h"

#include <chrono>
#include <thread>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/fleet/sql.h"

namespace perfd {
namespace {

// Longer than a shipper waits for its insert.
constexpr int64_t kLongestInsertNs = 3 * kMinute;
constexpr std::chrono::milliseconds kInsertPollPeriod{200};

// On recent servers, a RENAME does not wait for the inserts that have begun. Later ones under the
// same name go to another table, and may never pause.
absl::Status AwaitInserts(ClickHouse& server, std::string_view name) {
  const std::string pattern =
      fmt::format(R"(^INSERT INTO `?{}`?\.`?{}(_local)?\b)", server.options().database, name);
  for (const int64_t start_ns = MonotonicNs(); MonotonicNs() - start_ns < kLongestInsertNs;) {
    PERFD_ASSIGN(
        const uint64_t running,
        server.SelectNumber(fmt::format(
            "SELECT toUInt64(count()) FROM system.processes WHERE {} AND elapsed * 1e9 >= {}",
            SqlMatch("query", pattern), MonotonicNs() - start_ns)));
    if (running == 0) return absl::OkStatus();
    std::this_thread::sleep_for(kInsertPollPeriod);
  }
  return absl::UnavailableError(
      fmt::format("{} is still inserting into {}; end that query, and repeat `fleet init`",
                  server.url(), server.Table(name)));
}

absl::Status CopyRows(ClickHouse& server, const TableMove& move, std::string_view condition) {
  return server.Execute(
      fmt::format("INSERT INTO {} SELECT {} FROM {} WHERE {}", server.Table(move.to), move.values,
                  server.Table(move.from), condition),
      kNoHttpTimeout);
}

// One at a time, so that the disk needs room for only one more.
absl::Status MoveDays(ClickHouse& server, const TableMove& move,
                      const MigrationProgress& progress) {
  const std::string from = server.Table(move.from);
  while (true) {
    uint32_t day = 0;
    PERFD_TRY(server.Select(fmt::format("SELECT toYYYYMMDD(time) FROM {} LIMIT 1", from),
                            [&](RowReader& row) { row.Get(day); }));
    if (day == 0) return absl::OkStatus();
    PERFD_TRY(CopyRows(server, move, fmt::format("toYYYYMMDD(time) = {}", day)));
    PERFD_TRY(server.Execute(fmt::format("ALTER TABLE {} DROP PARTITION {}", from, day)));
    progress(fmt::format("{}: migrated the {} of {}-{:02}-{:02}", server.url(), move.name,
                         day / 10000, day / 100 % 100, day % 100));
  }
}

}  // namespace

absl::StatusOr<EnginesByTable> FindTables(ClickHouse& server, std::string_view condition) {
  EnginesByTable engines;
  PERFD_TRY(
      server.Select(fmt::format("SELECT name, engine FROM system.tables WHERE database = {} AND {}",
                                SqlText(server.options().database), condition),
                    [&](RowReader& row) {
                      std::string name;
                      row.Get(name);
                      row.Get(engines[name]);
                    }));
  return engines;
}

absl::Status DropTable(ClickHouse& server, std::string_view name) {
  return server.Execute("DROP TABLE IF EXISTS " + server.Table(name));
}

absl::Status RenameTable(ClickHouse& server, std::string_view from, std::string_view to) {
  return server.Execute(fmt::format("RENAME TABLE {} TO {}", server.Table(from), server.Table(to)));
}

absl::Status SyncReplica(ClickHouse& server, std::string_view table) {
  return server.Execute("SYSTEM SYNC REPLICA " + server.Table(table), kNoHttpTimeout);
}

absl::Status MoveTable(ClickHouse& server, const TableMove& move,
                       const MigrationProgress& progress) {
  PERFD_ASSIGN(const EnginesByTable engines, FindTables(server));
  const auto found = engines.find(move.from);
  if (found == engines.end()) return absl::OkStatus();
  PERFD_TRY(AwaitInserts(server, move.name));
  // Someone made it so by hand. A day that is dropped here is then dropped from every replica.
  if (IsReplicated(found->second)) PERFD_TRY(SyncReplica(server, move.from));
  if (move.by_day) {
    PERFD_TRY(MoveDays(server, move, progress));
  } else {
    PERFD_TRY(CopyRows(server, move, "1"));
    progress(fmt::format("{}: migrated the {}", server.url(), move.name));
  }
  return DropTable(server, move.from);
}

}  // namespace perfd
