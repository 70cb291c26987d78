// What is served: recordings, the daemon's history, or the fleet.
#pragma once

#include <functional>

#include "cli/analysis/overview.h"
#include "cli/views/report.h"

namespace perfd {

// Two threads may call its functions at once.
struct Archive {
  struct Extent {
    std::optional<TimeWindow> whole;  // none if the source has no times
    // The parts that have data, if the source knows better than its batches.
    std::optional<std::vector<TimeWindow>> covered;
  };

  Filters filters;  // of the command line. A request can only narrow them.
  bool grows = false;
  std::function<absl::StatusOr<Extent>()> extent;
  std::function<absl::StatusOr<Overview>(const Filters&, TimeWindow, GroupBy)> overview;
  std::function<absl::StatusOr<Report>(const Filters&)> report;
};

}  // namespace perfd
