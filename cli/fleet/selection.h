// The shared filters, as conditions on the fleet's tables.
#pragma once

#include <string>

#include "base/units.h"
#include "cli/fleet/clickhouse.h"
#include "cli/profile/filters.h"

namespace perfd {

inline constexpr int64_t kDefaultFleetWindowNs = kHour;

// Narrows the filters by terms with commas between them: "version=41", "host=web1",
// "service=shop", or a period such as "2h..1h".
absl::Status ApplySelector(const std::string& selector, Filters& filters);

struct Selection {
  TimeWindow window;    // whole intervals
  std::string samples;  // a condition on the table of that name

  // A condition on `stacks`: those that the selected samples have.
  std::string Stacks(const ClickHouse& server) const;
};

// Filters of what the fleet does not keep, such as threads, are kInvalidArgument.
absl::StatusOr<Selection> Select(ClickHouse& server, const Filters& filters);

// Only those of hosts, services and labels, which `reports` has too.
absl::StatusOr<std::string> HostCondition(ClickHouse& server, const Filters& filters);

// What is left to do on the profile once SQL has done the selecting.
Filters StackEditsOf(const Filters& filters);

}  // namespace perfd
