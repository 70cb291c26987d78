#pragma once

#include <vector>

#include "fold/ledgers.h"
#include "proto/stream.h"

namespace perfd {

// Makes a batch's ledgers agree with samples that filters of time have cut. The times become those
// of the samples, and the kernel's counters shrink with the running time.
class LedgerRecount {
 public:
  // Before the filters, and after them.
  void Note(const DecodedBatch& decoded);
  void Apply(DecodedBatch& decoded);

 private:
  struct Times {
    double running_before_ns = 0;
    TotalLedger after;
    bool listed = false;
  };

  void Recount(const Tables& tables, const std::vector<Sample>& samples,
               const std::vector<Total>& totals, std::vector<Ledger>& ledgers);

  std::vector<Times> by_thread_;
  std::vector<ThreadId> noted_;
};

}  // namespace perfd
