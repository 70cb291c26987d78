// Chooses what answers a request for history: segments, roll-ups in their place, or nothing.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "daemon/history/roll_up_store.h"

namespace perfd {

struct ReadStep {
  std::span<const SegmentFile> segments;  // one, unless there is a roll-up
  std::optional<RollUpKey> roll_up;
};

struct ReadPlan {
  std::vector<ReadStep> steps;       // in the order written
  std::vector<SegmentFile> skipped;  // of the times, but with none of the processes
  int64_t rows = 0;                  // about how many the steps hold
};

// A client reads this many rows in a few tenths of a second.
inline constexpr int64_t kQuickRows = 1'500'000;

// The finest answer that has at most `quick_rows`, or else the coarsest. The plan refers to
// `segments`, which are all of history's.
ReadPlan PlanRead(std::span<const SegmentFile> segments, RollUpStore& store,
                  const pb::HistoryRequest& request, int64_t quick_rows = kQuickRows);

}  // namespace perfd
