// Sums a run of segments into a roll-up.
#pragma once

#include <span>
#include <stop_token>
#include <string>

#include "daemon/history/history.h"
#include "daemon/history/roll_up_store.h"

namespace perfd {

struct RollUp {
  RollUpIndex index;
  std::string totals;  // a stream; empty if it would save a query little
};

// Of the segments at the start of `segments`, which have a RollUpKeyAt(level). It reads the
// roll-ups beneath it where they have totals. kCancelled once `stop` is requested.
absl::StatusOr<RollUp> BuildRollUp(const History& history, RollUpStore& store,
                                   std::span<const SegmentFile> segments, int level,
                                   const std::stop_token& stop);

}  // namespace perfd
