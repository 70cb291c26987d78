#include "cli/fleet/hosts.h"

#include <fmt/format.h>

#include "cli/fleet/schema.h"
#include "cli/fleet/selection.h"
#include "cli/fleet/table_definitions.h"

namespace perfd {

absl::StatusOr<std::vector<HostReport>> ListHosts(ClickHouse& server, const Filters& filters) {
  PERFD_TRY(ReadSchema(server).status());
  PERFD_ASSIGN(const std::string condition, HostCondition(server, filters));
  std::vector<HostReport> reports;
  PERFD_TRY(server.Select(
      fmt::format(
          "SELECT service, host, time, labels FROM {} FINAL WHERE {} ORDER BY service, host",
          server.Table(kReportsTable), condition),
      [&](RowReader& row) {
        HostReport& report = reports.emplace_back();
        uint32_t seconds = 0;
        row.Get(report.service, report.host, seconds, report.labels);
        report.time_ns = seconds * kSecond;
      }));
  return reports;
}

absl::StatusOr<std::map<std::string, Peers>> LoadPeers(ClickHouse& server, const Filters& filters) {
  PERFD_TRY(ReadSchema(server).status());
  PERFD_ASSIGN(const FleetSelection selection, SelectInFleet(server, filters));
  const std::string sums = fmt::format(
      "SELECT service, host, state, reason, stack, sum(toFloat64(weight_ns)) AS stack_ns, "
      "max(period_ns) AS "
      "longest_ns FROM {} FINAL WHERE {} GROUP BY service, host, state, reason, stack",
      server.Table(kSamplesTable), selection.samples);
  const std::string leaves = fmt::format("SELECT id AS stack, leaf FROM {} WHERE {}",
                                         server.Table(kStacksTable), selection.Stacks(server));
  std::map<std::string, Peers> services;
  PERFD_TRY(server.Select(
      fmt::format("SELECT service, host, state, reason, leaf, sum(stack_ns), "
                  "max(longest_ns) FROM ({}) AS sums ANY LEFT JOIN ({}) AS leaves USING stack "
                  "GROUP BY service, host, state, reason, leaf",
                  sums, leaves),
      [&](RowReader& row) {
        std::string service;
        std::string host;
        std::string state;
        std::string reason;
        std::string leaf;
        double weight_ns = 0;
        int64_t period_ns = 0;
        row.Get(service, host, state, reason, leaf, weight_ns, period_ns);
        HostProfile& profile = services[service][host];
        const std::string_view why = Name(FromName<Reason>(reason));
        const std::string_view colon = why.empty() ? "" : ": ";
        profile.activity_ns[fmt::format("{}{}{} in {}", state, colon, why, leaf)] += weight_ns;
        profile.period_ns = std::max(profile.period_ns, period_ns);
      }));
  return services;
}

}  // namespace perfd
