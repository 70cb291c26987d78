// One segment's samples, summed by minute, service, state, reason and stack. A total only grows,
// and depends on nothing but the batches added so far. So a server that keeps the largest that it
// has seen counts every batch once, however often and from wherever the segment is replayed.
#pragma once

#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "base/units.h"
#include "proto/stream.h"

namespace perfd {

inline constexpr int64_t kSummaryIntervalNs = kMinute;
// Deeper stacks keep their innermost frames. With a [cut] root, they are at Pyroscope's limit.
inline constexpr size_t kMaxShippedFrames = 999;
// Every process of a summary has this label: the user's own, or else its unit's or program's name.
inline constexpr std::string_view kServiceLabel = "service";

class Summary {
 public:
  struct Total {
    int64_t time_ns = 0;  // the interval's start
    ProcessId process{};  // without its pid
    SiteId site{};        // only its stack, cut, state and reason
    bool idle = false;    // of threads that did nothing but wait for work
    int64_t weight_ns = 0;
    int64_t unsent_ns = 0;
    int64_t period_ns = 0;  // the longest that it was sampled at
  };

  // Takes its identity from the segment's first batch, which must still be added.
  explicit Summary(const DecodedBatch& first);

  void Add(const DecodedBatch& decoded);

  uint64_t segment_id() const { return segment_id_; }
  // Frames here have no offset: one row stands for a line, or for a function that has no lines.
  const Tables& tables() const { return builder_.tables(); }
  std::string_view ServiceOf(ProcessId process) const;

  // The totals that have grown since MarkSent, and the time that their batches cover.
  std::vector<Total> Unsent() const;
  int64_t unsent_begin_ns() const { return unsent_begin_ns_; }
  int64_t end_ns() const { return end_ns_; }
  void MarkSent();

 private:
  struct KnownStack {
    StackId id{};
    uint32_t depth = 0;
  };

  void Charge(Total total);
  ProcessId ImportProcess(const DecodedBatch& decoded, ProcessId id);
  SiteId ImportSite(const Tables& from, SiteId id);
  KnownStack ImportStack(const Tables& from, StackId id);

  uint64_t segment_id_;
  TableBuilder builder_;
  TableImporter importer_;
  // By row of the segment's tables.
  std::vector<ProcessId> processes_;
  std::vector<SiteId> sites_;
  std::vector<KnownStack> stacks_;

  std::vector<Total> totals_;
  absl::flat_hash_map<std::tuple<int64_t, ProcessId, SiteId, bool>, size_t> index_;
  std::vector<size_t> unsent_;
  int64_t unsent_begin_ns_ = 0;
  int64_t end_ns_ = 0;
};

}  // namespace perfd
