// Batches from any number of streams, gathered into one Profile.
#pragma once

#include <memory>
#include <optional>
#include <set>

#include "cli/profile/profile.h"
#include "cli/profile/threads.h"
#include "proto/stream.h"

namespace perfd {

// Weights that sum to more than this (146 years) are refused, so that no view's sum overflows.
inline constexpr int64_t kMaxTotalNs = int64_t{1} << 62;

class ProfileLoader {
 public:
  ProfileLoader() = default;
  ProfileLoader(const ProfileLoader&) = delete;
  ProfileLoader& operator=(const ProfileLoader&) = delete;

  // A stream's batches must come in order, and streams one after another. Consumes the batch.
  absl::Status Add(DecodedBatch& decoded);

  // For sources that are not streams: intern rows in `builder`, then add a batch of their ids. A
  // batch that has samples but no end_ns holds totals without instants, and needs no ledgers.
  TableBuilder& builder() { return profile_.builder; }
  absl::Status Add(Batch batch, const Origin& origin);

  Profile Finish() &&;

 private:
  absl::Status AddSamples(const std::vector<Sample>& samples);
  absl::Status AddLedger(const Ledger& ledger);
  void AddHealth(const Health& health);

  struct ThreadProgress {
    int64_t latest_ns = 0;
    std::optional<size_t> unfinished;  // the sample that a later one may continue
  };

  Profile profile_;
  std::unique_ptr<TableImporter> importer_;  // of the segment being read
  std::vector<LateName> late_names_;
  ThreadIdentities identities_{profile_.tables()};
  std::vector<ThreadProgress> progress_;  // by identity
  std::vector<Ledger> ledgers_;           // by thread row
  std::set<std::string> notices_;
  int64_t total_ns_ = 0;
  int64_t ledger_total_ns_ = 0;
  bool in_order_ = true;
};

}  // namespace perfd
