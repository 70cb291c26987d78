// Threads as people count them. The tables have a new row each time one is renamed or calls exec.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "cli/profile/profile.h"

namespace perfd {

// In the order of State.
inline constexpr int64_t Ledger::*kLedgerTimes[] = {&Ledger::running_ns, &Ledger::runnable_ns,
                                                    &Ledger::blocked_ns, &Ledger::lost_ns};
inline constexpr int64_t Ledger::*kLedgerCounters[] = {
    &Ledger::kernel_cpu_ns, &Ledger::voluntary_switches, &Ledger::involuntary_switches,
    &Ledger::minor_faults,  &Ledger::major_faults,       &Ledger::read_bytes,
    &Ledger::written_bytes};

void Accumulate(Ledger& sum, const Ledger& more);

// Gives all the rows of one thread the same number, which is below the count of rows. The tables
// may grow meanwhile.
class ThreadIdentities {
 public:
  explicit ThreadIdentities(const Tables& tables) : tables_(tables) {}

  size_t operator()(ThreadId row) {
    if (Index(row) >= by_row_.size()) CatchUp();
    return by_row_[Index(row)];
  }

 private:
  void CatchUp();

  const Tables& tables_;
  std::vector<size_t> by_row_;
  std::map<std::tuple<StringId, int32_t, int64_t, int32_t, StringId>, size_t> known_;
};

// One ledger for each thread, under the row that the thread had last.
std::vector<Ledger> LedgersByThread(const Profile& profile);

// Makes the ledgers' times those of the samples, and scales the kernel's counters to match.
void RecountLedgers(Profile& profile);

// By thread row: the threads that did nothing but wait for work (docs/reports.md has the rule).
std::vector<bool> FindIdleThreads(const Profile& profile);
std::vector<bool> FindIdleThreads(const Tables& tables, const std::vector<Sample>& samples,
                                  int64_t length_ns, bool timed);

}  // namespace perfd
