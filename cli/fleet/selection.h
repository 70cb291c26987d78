// The shared filters, as conditions on the fleet's tables.
#pragma once

#include <string>

#include "base/units.h"
#include "cli/filter/filters.h"
#include "cli/fleet/clickhouse.h"

namespace perfd {

inline constexpr int64_t kDefaultFleetWindowNs = kHour;

// --service, which is short for --label service=NAME.
void DeclareServiceFilter(Flags& flags, Filters& filters);

// Narrows the filters by terms with commas between them: "version=41", "host=web1",
// "service=shop", or a period such as "2h..1h".
absl::Status ApplySelector(const std::string& selector, Filters& filters);

struct FleetSelection {
  TimeWindow window;    // whole intervals
  std::string samples;  // a condition on kSamplesTable

  // A condition on kStacksTable: those that the selected samples have.
  std::string Stacks(const ClickHouse& server) const;
};

// Filters of what the fleet does not keep, such as threads, are kInvalidArgument.
absl::StatusOr<FleetSelection> SelectInFleet(ClickHouse& server, const Filters& filters);

// Only those of hosts, services and labels, which `reports` has too.
absl::StatusOr<std::string> HostCondition(ClickHouse& server, const Filters& filters);

// What is left to do on the totals once SQL has done the selecting.
Filters StackEditsOf(const Filters& filters);

}  // namespace perfd
