#include "cli/analysis/threads.h"

namespace perfd {
namespace {

std::vector<TotalLedger> LedgersByIdentity(const Profile& profile, ThreadIdentities& identities) {
  std::vector<TotalLedger> sums(profile.tables().threads.size());
  for (const TotalLedger& ledger : profile.ledgers) {
    TotalLedger& sum = sums[identities(ledger.thread)];
    sum.thread = ledger.thread;
    Accumulate(sum, ledger);
  }
  for (const Sample& sample : profile.samples) {
    sums[identities(sample.thread)].thread = sample.thread;
  }
  return sums;
}

std::vector<TotalLedger> WithoutEmptyLedgers(std::vector<TotalLedger> ledgers) {
  std::erase_if(ledgers, [](const TotalLedger& ledger) { return ledger.elapsed_ns() == 0; });
  return ledgers;
}

}  // namespace

std::vector<TotalLedger> LedgersByThread(const Profile& profile) {
  ThreadIdentities identities(profile.tables());
  return WithoutEmptyLedgers(LedgersByIdentity(profile, identities));
}

// It counts even with no filter, since `merge` may have applied one to the file.
std::vector<TotalLedger> SelectedLedgers(const Profile& profile) {
  const Tables& tables = profile.tables();
  ThreadIdentities identities(tables);
  std::vector<TotalLedger> sums = LedgersByIdentity(profile, identities);
  for (TotalLedger& sum : sums) {
    for (const State state : kAllStates) TimeIn(sum, state) = 0;
  }
  profile.ForEachTotal([&](const Total& total) {
    TotalLedger& sum = sums[identities(total.thread)];
    if (sum.thread == ThreadId{}) sum.thread = total.thread;
    TimeIn(sum, tables[total.site].state) += total.weight_ns;
  });
  return WithoutEmptyLedgers(std::move(sums));
}

}  // namespace perfd
