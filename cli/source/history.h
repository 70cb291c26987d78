// The daemon's history as a source.
#pragma once

#include "cli/client/daemon.h"
#include "cli/filter/filters.h"
#include "cli/source/source.h"

namespace perfd {

// Whether these filters, with no file named, ask for history. An offset (+2s) needs a recording.
bool AsksForHistory(const Filters& filters);

// The times that history has.
absl::StatusOr<std::vector<TimeWindow>> HistorySegments(Daemon::Options options);

// The batches that overlap the filters' times, in the order written. Damage is a warning, and costs
// the rest of one segment. Reading gives kNotFound if there is no such batch.
absl::StatusOr<Source> HistorySource(Daemon::Options options, const Filters& filters);

}  // namespace perfd
