#include "cli/fleet/retention.h"

#include <fmt/format.h>

#include "base/units.h"
#include "cli/fleet/table_definitions.h"

namespace perfd {
namespace {

constexpr int64_t kDaySeconds = kDay / kSecond;

// As the names of their partitions.
absl::StatusOr<std::vector<uint32_t>> DaysBefore(ClickHouse& server, std::string_view table,
                                                 int64_t cutoff_seconds) {
  std::vector<uint32_t> days;
  PERFD_TRY(server.Select(
      fmt::format("SELECT DISTINCT toYYYYMMDD(time) FROM {} WHERE time < toDateTime({})",
                  server.Table(table), cutoff_seconds),
      [&](RowReader& row) { row.Get(days.emplace_back()); }));
  return days;
}

absl::StatusOr<bool> AnyDayBefore(ClickHouse& server, int64_t cutoff_seconds) {
  for (const TableDefinition& table : TableDefinitions()) {
    if (!table.by_day) continue;
    PERFD_ASSIGN(const std::vector<uint32_t> days, DaysBefore(server, table.name, cutoff_seconds));
    if (!days.empty()) return true;
  }
  return false;
}

// The partitioned tables come last, so the work is taken up again if it is interrupted.
absl::Status ExpireOnServer(ClickHouse& server, const Schema& schema, int64_t cutoff_seconds) {
  for (const TableDefinition& table : TableDefinitions()) {
    const std::string local = LocalName(table.name, schema);
    if (!table.by_day) {
      PERFD_TRY(server.Execute(
          fmt::format("ALTER TABLE {} DELETE WHERE toDateTime({}) < toDateTime({})",
                      server.Table(local), table.age, cutoff_seconds - kDaySeconds)));
      continue;
    }
    PERFD_ASSIGN(const std::vector<uint32_t> days, DaysBefore(server, local, cutoff_seconds));
    for (const uint32_t day : days) {
      PERFD_TRY(server.Execute(
          fmt::format("ALTER TABLE {} DROP PARTITION {}", server.Table(local), day)));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ExpireOldDays(ClickHouse& server, const Schema& schema) {
  if (schema.has_ttl) return absl::OkStatus();
  // By the server's clock: one host with a wrong date must not empty the fleet.
  PERFD_ASSIGN(const uint64_t now_seconds, server.SelectNumber("SELECT toUInt64(toUInt32(now()))"));
  const int64_t cutoff_seconds =
      (static_cast<int64_t>(now_seconds) / kDaySeconds - schema.retain_days) * kDaySeconds;
  PERFD_ASSIGN(const bool any_expired, AnyDayBefore(server, cutoff_seconds));
  if (!any_expired) return absl::OkStatus();
  if (schema.cluster.empty()) return ExpireOnServer(server, schema, cutoff_seconds);
  absl::Status first_failure;  // one server that is down must not fill the others' disks
  for (const std::string& url : schema.urls) {
    PERFD_ASSIGN(ClickHouse member, ClickHouse::Create(url, server.options()));
    first_failure.Update(ExpireOnServer(member, schema, cutoff_seconds));
  }
  return first_failure;
}

}  // namespace perfd
