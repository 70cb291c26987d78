// Moves rows between two tables of one server. Rows keep their keys, so a move that is interrupted
// and repeated counts each once.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "cli/fleet/clickhouse.h"

namespace perfd {

// Takes a line for people, after each step that may be long.
using MigrationProgress = std::function<void(std::string_view)>;

using EnginesByTable = std::map<std::string, std::string>;
// Of the tables in perfd's database that meet a condition on system.tables.
absl::StatusOr<EnginesByTable> FindTables(ClickHouse& server, std::string_view condition = "1");
inline bool IsReplicated(std::string_view engine) { return engine.starts_with("Replicated"); }

absl::Status DropTable(ClickHouse& server, std::string_view name);
absl::Status RenameTable(ClickHouse& server, std::string_view from, std::string_view to);
// Waits until this replica has the rows that the others have now.
absl::Status SyncReplica(ClickHouse& server, std::string_view table);

struct TableMove {
  std::string_view name;  // under which shippers inserted into `from`, before it was renamed
  std::string from;
  std::string to;
  std::string_view values = "*";  // of the columns of `to`
  bool by_day = false;            // whether `from` is partitioned
};
// Drops `from` at the end. Does nothing if there is no such table.
absl::Status MoveTable(ClickHouse& server, const TableMove& move,
                       const MigrationProgress& progress);

}  // namespace perfd
