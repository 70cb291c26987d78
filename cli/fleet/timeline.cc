#include "cli/fleet/timeline.h"

#include <fmt/format.h>

#include "cli/fleet/columns.h"
#include "cli/fleet/hosts.h"
#include "cli/fleet/reader.h"
#include "cli/fleet/schema.h"
#include "cli/fleet/selection.h"
#include "cli/fleet/table_definitions.h"

namespace perfd {
namespace {

// A total of no time for each, so that its name and labels can be offered.
Batch NameHosts(const std::vector<HostReport>& reports, TableBuilder& builder) {
  Batch batch;
  for (const HostReport& report : reports) {
    Process process{.host = builder.Add(report.host)};
    for (const std::string& label : report.labels) {
      const size_t equals = label.find('=');
      process.labels.emplace_back(builder.Add(label.substr(0, equals)),
                                  builder.Add(label.substr(equals + 1)));
    }
    batch.totals.push_back({builder.Add(Thread{builder.Add(process)})});
  }
  return batch;
}

Total ReadStepTotal(RowReader& row, TableBuilder& builder) {
  std::string host;
  std::string service;
  std::string name;
  row.Get(host, service, name);
  const Process process{.host = builder.Add(host),
                        .name = builder.Add(name),
                        .labels = {{builder.Add(kServiceLabel), builder.Add(service)}}};
  const Site site = ReadFleetSite(row);
  double weight_ns = 0;
  row.Get(weight_ns);
  return {builder.Add(Thread{builder.Add(process)}), builder.Add(site),
          static_cast<TotalNs>(weight_ns)};
}

}  // namespace

absl::StatusOr<TimeWindow> FleetExtent(ClickHouse& server, const Filters& filters) {
  PERFD_TRY(ReadSchema(server).status());
  PERFD_ASSIGN(const FleetSelection selection, SelectInFleet(server, filters));
  uint32_t first_s = 0;
  uint32_t last_s = 0;
  PERFD_TRY(
      server.Select(fmt::format("SELECT toUInt32(min(time)), toUInt32(max(time)) FROM {} WHERE {}",
                                server.Table(kSamplesTable), selection.samples),
                    [&](RowReader& row) { row.Get(first_s, last_s); }));
  if (last_s == 0) {
    return absl::NotFoundError(
        "the fleet has no samples in that time; see `perfd-ctl fleet hosts`");
  }
  return TimeWindow{first_s * kSecond, last_s * kSecond + kFleetIntervalNs};
}

absl::Status ReadFleetTimeline(ClickHouse& server, const Filters& filters, int64_t steps,
                               bool by_host, const BatchVisitor& visit) {
  PERFD_ASSIGN(const std::vector<HostReport> hosts, ListHosts(server, filters));
  PERFD_ASSIGN(const FleetSelection selection, SelectInFleet(server, filters));
  const TimeWindow window = selection.window;
  const int64_t step_ns =
      std::max<int64_t>((window.end_ns - window.begin_ns) / steps / kFleetIntervalNs, 1) *
      kFleetIntervalNs;
  // An idle thread's waits count for nothing, but they show that the step has data.
  const std::string sql = fmt::format(
      "SELECT toUInt32(intDiv(toUInt32(time) - {}, {})) AS step, {} AS kept_host, service, "
      "process, state, reason, waits_for, "
      "sum(toFloat64(weight_ns) * (idle = 0 OR state != 'blocked')) FROM {} FINAL WHERE {} "
      "GROUP BY step, {}service, process, state, reason, waits_for ORDER BY step",
      window.begin_ns / kSecond, step_ns / kSecond, by_host ? "host" : "''",
      server.Table(kSamplesTable), selection.samples, by_host ? "host, " : "");

  TableBuilder builder;
  const Origin none;
  Batch batch = NameHosts(hosts, builder);
  bool starts_segment = true;
  const auto emit = [&](Batch next) {
    DecodedBatch decoded{std::exchange(batch, std::move(next)), builder.tables(), none,
                         std::exchange(starts_segment, false)};
    return visit(decoded);
  };
  PERFD_TRY(server.SelectMany(sql, [&](RowReader& row) -> absl::Status {
    uint32_t step = 0;
    row.Get(step);
    const int64_t begin_ns = window.begin_ns + std::min<int64_t>(step, 2 * steps) * step_ns;
    if (begin_ns != batch.begin_ns)
      PERFD_TRY(emit({begin_ns, std::min(begin_ns + step_ns, window.end_ns)}));
    batch.totals.push_back(ReadStepTotal(row, builder));
    return absl::OkStatus();
  }));
  return emit({});
}

}  // namespace perfd
