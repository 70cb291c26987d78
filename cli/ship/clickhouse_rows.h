// A segment's unsent totals, as rows of the tables in cli/fleet/table_definitions.cc.
#pragma once

#include <functional>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "cli/fleet/row_binary.h"
#include "cli/ship/minute_totals.h"

namespace perfd {

using DayNumber = uint16_t;  // since 1970, as ClickHouse's Date
// By the id of a stack or frame: the latest day that the server has the row for.
using DaysSent = absl::flat_hash_map<uint64_t, DayNumber>;

// The stacks, or the frames, that are new to the server.
class NewRows {
 public:
  NewRows(DaysSent& sent, uint32_t shard_key) : sent_(sent), shard_key_(shard_key) {}

  // A row goes again on each day that it is used, which is what keeps it from expiring. Returns
  // whether it is new.
  bool Add(uint64_t id, DayNumber day, const std::function<RowWriter()>& content);
  void MarkSent();

  RowWriter rows;

 private:
  DaysSent& sent_;
  uint32_t shard_key_;
  DaysSent added_;
};

class ClickHouseRows {
 public:
  ClickHouseRows(const MinuteTotals& minutes, DaysSent& frames_sent, DaysSent& stacks_sent);

  NewRows frames;
  NewRows stacks;
  RowWriter samples;
  RowWriter task_samples;
  RowWriter events;

 private:
  void AddSource(const MinuteKey& key, RowWriter& to);
  void AddTime(const MinuteTotal& total, RowWriter& to);
  // Its id. Adds the stack and its frames if they are new.
  uint64_t UseStack(SiteId site, int64_t time_ns);
  uint64_t AddStack(const Site& site, DayNumber day);

  const Tables& tables_;
  uint64_t segment_id_;
  absl::flat_hash_map<ProcessId, std::string> sources_;
  absl::flat_hash_map<FrameId, uint64_t> frame_ids_;
  absl::flat_hash_map<std::pair<SiteId, DayNumber>, uint64_t> stack_ids_;
};

}  // namespace perfd
