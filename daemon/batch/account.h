// One thread's books. Its ledger says how much time it spent in each state; its samples say
// where. This shares the one out among the other, so that in the end they agree exactly.
#pragma once

#include <array>
#include <vector>

#include "daemon/collect/raw_batch.h"

namespace perfd {

// What the probes were doing during a batch.
struct Sampling {
  int64_t timer_period_ns = 0;
  int64_t wait_period_ns = 0;                      // 0 if waits were not sampled
  int64_t finest_wait_period_ns = wait_period_ns;  // the two above are the coarsest
  int64_t wait_gap_ns = 0;  // while the hooks work part-time, the usual time between two windows
};

// All ids are those of the `segment` that is passed in.
class Account {
 public:
  void Add(const Sample& sample) { samples_.push_back(sample); }
  void Add(const RawLedger& ledger);

  // Appends the thread's ledger and samples since the last call. With `closing`, nothing is
  // carried over. True if the account is finished.
  bool Settle(const Sampling& sampling, bool closing, TableBuilder& segment, Batch& batch);

  // Carries what it holds into a new segment.
  void Import(TableImporter& import);

 private:
  static constexpr size_t kStates = std::size(kStateNames);
  using ByState = std::array<int64_t, kStates>;

  void RestoreKnownStacks(TableBuilder& segment);
  void AdoptFirstName(const Tables& tables);
  void LedgerFromSamples(const Tables& tables);
  void PostLedger(Batch& batch);
  void PostExact(Sample sample, State state, Batch& batch);
  void PostOpenWait(bool closing, TableBuilder& segment, Batch& batch);
  void ShareOut(State state, std::vector<Sample>& estimates, const Sampling& sampling, bool closing,
                TableBuilder& segment, Batch& batch);

  std::vector<Sample> samples_;
  std::vector<Sample> seen_waiting_;  // where sweeps have found it, each at an instant
  RawLedger ledger_;                  // the latest
  bool reported_ = false;             // since the last Settle
  bool newborn_ = true;
  int missed_sweeps_ = 0;

  ByState posted_ns_{};  // in ledger rows so far
  perfd_counters posted_counters_{};
  ByState owed_ns_{};                        // posted, and not yet given to a sample
  std::array<SiteId, kStates> last_site_{};  // of the latest estimate
  ByState last_period_ns_{};                 // that drew it
  int64_t exact_until_ns_ = 0;               // exact samples cover nothing after this
};

}  // namespace perfd
