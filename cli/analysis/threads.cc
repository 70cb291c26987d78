#include "cli/analysis/threads.h"

namespace perfd {

std::vector<TotalLedger> LedgersByThread(const Profile& profile) {
  ThreadIdentities identities(profile.tables());
  std::vector<TotalLedger> sums(profile.tables().threads.size());
  for (const TotalLedger& ledger : profile.ledgers) {
    TotalLedger& sum = sums[identities(ledger.thread)];
    sum.thread = ledger.thread;
    Accumulate(sum, ledger);
  }
  for (const Sample& sample : profile.samples) {
    sums[identities(sample.thread)].thread = sample.thread;
  }
  std::erase_if(sums, [](const TotalLedger& sum) { return sum.elapsed_ns() == 0; });
  return sums;
}

}  // namespace perfd
