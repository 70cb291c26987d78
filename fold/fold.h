// Sums batches as they pass. Both a query and a roll-up of history are one of these.
#pragma once

#include <memory>
#include <optional>
#include <random>
#include <set>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "fold/identities.h"
#include "fold/sums.h"
#include "proto/stream.h"

namespace perfd {

class Fold {
 public:
  struct Options {
    // Past this many totals, sites, stacks and names, the totals are thinned to half of it, and
    // short-lived threads are summed by name. It holds only while samples are not kept.
    size_t max_rows = SIZE_MAX;
    // Samples stay samples, and memory, spans and wake-ups are kept.
    bool keep_samples = false;
    // The result will be folded again beside its neighbours in time. So waits at its edges stay
    // samples, and JIT frames go on waiting for their names.
    bool partial = false;
    ImporterFactory make_importer;  // by default, rows are copied as they are
  };

  explicit Fold(Options options) : options_(std::move(options)) {}

  // A stream's batches must come in order, and streams one after another. Consumes the batch.
  // Tasks are left out.
  void Add(DecodedBatch& decoded);
  // From here on, as if `keep_samples` had been false.
  void StopKeepingSamples();
  // From here on, as if `max_rows` had been this.
  void LowerMaxRows(size_t max_rows);

  bool keeps_samples() const { return options_.keep_samples; }
  bool is_full() const { return Rows() > std::max(options_.max_rows, 2 * rows_after_shrinking_); }
  const Sums& sums() const { return sums_; }
  // In a partial fold, the pids and tids of the threads that are summed by name.
  const absl::flat_hash_set<int32_t>& merged_ids() const { return merged_ids_; }

  Sums Finish() &&;

 private:
  struct ThreadProgress {
    int64_t latest_ns = 0;
    std::optional<size_t> unfinished;  // the sample that a later one may continue
  };

  void AddFacts(const DecodedBatch& decoded);
  void AddWakeups(const Batch& batch);
  void AddSample(const Sample& sample);
  void AddTotal(const Total& total);
  void AddCalls(const CallCount& calls);
  TotalLedger& LedgerOf(ThreadId thread);
  ThreadProgress& ProgressOf(ThreadId thread);
  void SumSamples(int64_t open_since_ns);
  size_t Rows() const;
  void Shrink();
  void Repack(bool final);

  Options options_;
  Sums sums_;                                // until Finish, its ledgers are by thread row
  std::unique_ptr<TableImporter> importer_;  // of the segment being read
  ThreadIdentities identities_{sums_.tables()};
  std::vector<ThreadProgress> progress_;  // by identity
  absl::flat_hash_map<std::pair<ThreadId, SiteId>, uint32_t> total_rows_;
  absl::flat_hash_map<std::pair<StringId, FrameId>, uint32_t> call_rows_;
  absl::flat_hash_set<int32_t> merged_ids_;
  std::set<std::string> notices_;
  std::mt19937_64 random_;
  size_t rows_after_shrinking_ = 0;
  size_t threads_after_shrinking_ = 0;
  bool in_order_ = true;
};

}  // namespace perfd
