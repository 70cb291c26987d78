// Turns readings and changes of pages into a batch's memory rows. To keep those few, each process
// has them only at the highest and the last reading of each slice of time. Not thread-safe.
#pragma once

#include <map>
#include <span>

#include <absl/container/flat_hash_map.h>

#include "daemon/collect/raw_batch.h"

namespace perfd {

class Holdings {
 public:
  explicit Holdings(int64_t slice_ns) : slice_ns_(slice_ns) {}

  // The raw batch's ids are those of `tables`.
  void Add(RawBatch& raw, const Tables& tables, Batch& batch);
  // Moves to a new segment, whose first batch will give all that is held again.
  void Import(TableImporter& import);

 private:
  using ProcessKey = std::pair<int32_t, int64_t>;  // pid and start

  struct Holder {
    ThreadId thread{};
    SiteId site{};
    int64_t held_bytes = 0;
    int32_t pages = 0;
  };
  struct ProcessState {
    MemoryReading latest;  // with the figures that are worked out here
    MemoryReading kept;    // the latest in this segment
    uint64_t start_stack = 0;
    int64_t peak_bytes = 0;
    int64_t written_ns = 0;  // no later row may be before this
    int batches_unseen = 0;
    std::map<std::pair<ThreadId, SiteId>, Holding> unwritten;
  };
  struct News {
    std::vector<RawReading> readings;
    std::vector<PageChange> changes;
  };

  static ProcessKey KeyOf(const Process& process) { return {process.pid, process.start_ns}; }
  void Restate(const Tables& tables, Batch& batch);
  void AddNews(News& news, ProcessState& process, Batch& batch);
  void Apply(const PageChange& change, ProcessState& process);
  static void Note(const RawReading& reading, ProcessState& process);
  std::vector<bool> ChooseReadings(std::span<const RawReading> readings) const;
  void Write(ProcessState& process, Batch& batch) const;
  static void WriteHoldings(ProcessState& process, int64_t time_ns, Batch& batch);

  const int64_t slice_ns_;
  absl::flat_hash_map<FaultId, Holder> holders_;
  std::map<ProcessKey, ProcessState> processes_;
  bool followed_ = false;
  bool rough_ = false;
  bool restates_ = false;
};

}  // namespace perfd
