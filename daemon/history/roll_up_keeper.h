// Keeps the roll-ups in step with history: builds those that it lacks, and removes those whose
// segments have gone.
#pragma once

#include <map>
#include <thread>

#include "daemon/history/history.h"
#include "daemon/history/roll_up_store.h"

namespace perfd {

class RollUpKeeper {
 public:
  // Both must outlive it. `report` hears of a roll-up that could not be built.
  RollUpKeeper(History& history, RollUpStore& store, std::function<void(std::string_view)> report)
      : history_(history), store_(store), report_(std::move(report)) {}

  // Does what there is to do, on the caller's thread.
  void CatchUp(const std::stop_token& stop = {});
  // From now on does it every second, on a thread of the lowest priority.
  void Start();

 private:
  void RemoveStale(std::span<const SegmentFile> segments);
  void Build(std::span<const SegmentFile> segments, int level, const std::stop_token& stop);
  void ReserveDisk();

  History& history_;
  RollUpStore& store_;
  const std::function<void(std::string_view)> report_;
  std::map<RollUpKey, int64_t> retry_at_ns_;
  std::jthread thread_;
};

// Of the finished segments, those whose own roll-up is yet to be built.
int64_t CountWithoutRollUp(std::span<const SegmentFile> segments, const RollUpStore& store);

}  // namespace perfd
