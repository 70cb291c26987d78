// One segment's samples and events, summed by minute, program and site. A total depends on nothing
// but the batches added so far. So a server that keeps the latest that it has seen of each counts
// every batch once, however often and from wherever the segment is replayed.
#pragma once

#include <compare>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "cli/fleet/columns.h"
#include "cli/ship/fleet_importer.h"
#include "proto/stream.h"

namespace perfd {

// What a total is of. Fields that do not apply to its kind are empty.
struct MinuteKey {
  ProcessId process{};
  int64_t time_ns = 0;  // the minute's start
  bool idle = false;    // of threads or tasks that did nothing but wait for work
  SiteId site{};
  SiteId created_at{};  // of tasks
  EventTypeId event{};

  // NOLINTNEXTLINE(modernize-use-nullptr): no pointer
  auto operator<=>(const MinuteKey&) const = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const MinuteKey& key) {
    return Hash::combine(std::move(hash), key.process, key.time_ns, key.idle, key.site,
                         key.created_at, key.event);
  }
};

struct MinuteTotal {
  MinuteKey key;
  int64_t amount = 0;         // nanoseconds, or the event's unit
  int64_t unsent_amount = 0;  // the part that was added since MarkSent
  int64_t samples = 0;        // that began in this minute
  double variance = 0;        // as in Total
  int64_t period_ns = 0;      // the longest that it was sampled at
};

// Totals of one kind, and which of them have changed.
class RunningTotals {
 public:
  void Add(const MinuteTotal& more);
  // In the order of their keys, since like rows together compress better.
  std::vector<MinuteTotal> Unsent() const;
  void MarkSent() { unsent_.clear(); }

 private:
  absl::flat_hash_map<MinuteKey, MinuteTotal> totals_;
  absl::flat_hash_map<MinuteKey, int64_t> unsent_;  // with the amounts added
};

class MinuteTotals {
 public:
  // Takes its identity from the segment's first batch, which must still be added.
  explicit MinuteTotals(const DecodedBatch& first);

  void Add(const DecodedBatch& decoded);

  uint64_t segment_id() const { return segment_id_; }
  const Tables& tables() const { return importer_.tables(); }
  const RunningTotals& threads() const { return threads_; }
  const RunningTotals& tasks() const { return tasks_; }
  const RunningTotals& events() const { return events_; }

  // The time that the batches since MarkSent cover.
  int64_t unsent_begin_ns() const { return unsent_begin_ns_; }
  int64_t end_ns() const { return end_ns_; }
  void MarkSent();

 private:
  void AddSamples(const DecodedBatch& decoded, const std::vector<Sample>& samples,
                  RunningTotals& totals);

  uint64_t segment_id_;
  FleetImporter importer_;
  RunningTotals threads_;
  RunningTotals tasks_;
  RunningTotals events_;
  bool all_sent_ = true;
  int64_t unsent_begin_ns_ = 0;
  int64_t end_ns_ = 0;
};

}  // namespace perfd
