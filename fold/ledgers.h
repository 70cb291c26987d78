// Sums of ledgers.
#pragma once

#include "proto/totals.h"

namespace perfd {

using TotalLedger = BasicLedger<TotalNs>;

// The time in one state.
template <class AnyLedger>
auto& TimeIn(AnyLedger& ledger, State state) {
  if (state == State::kRunning) return ledger.running_ns;
  if (state == State::kRunnable) return ledger.runnable_ns;
  return state == State::kBlocked ? ledger.blocked_ns : ledger.lost_ns;
}
inline constexpr State kAllStates[] = {State::kRunning, State::kRunnable, State::kBlocked,
                                       State::kLost};

// Calls `visit` with each of the kernel's counters, from both ledgers.
template <class First, class Second, class Visit>
void ForEachCounter(First& first, Second& second, Visit visit) {
  visit(first.kernel_cpu_ns, second.kernel_cpu_ns);
  visit(first.voluntary_switches, second.voluntary_switches);
  visit(first.involuntary_switches, second.involuntary_switches);
  visit(first.minor_faults, second.minor_faults);
  visit(first.major_faults, second.major_faults);
  visit(first.read_bytes, second.read_bytes);
  visit(first.written_bytes, second.written_bytes);
}

template <class SumNs, class Ns>
void Accumulate(BasicLedger<SumNs>& sum, const BasicLedger<Ns>& more) {
  for (const State state : kAllStates) TimeIn(sum, state) += TimeIn(more, state);
  ForEachCounter(sum, more, AddCount);
}

// Adds it as rows of a batch: one, unless its times pass what a row can hold.
inline void AppendLedger(TotalLedger ledger, std::vector<Ledger>& rows) {
  constexpr TotalNs kMostInRowNs = TotalNs{1} << 60;
  do {
    Ledger& row = rows.emplace_back(Ledger{ledger.thread});
    ForEachCounter(row, ledger, [](int64_t& to, int64_t& from) { to = std::exchange(from, 0); });
    for (const State state : kAllStates) {
      TimeIn(row, state) = static_cast<int64_t>(std::min(TimeIn(ledger, state), kMostInRowNs));
      TimeIn(ledger, state) -= TimeIn(row, state);
    }
  } while (ledger.elapsed_ns() > 0);
}

}  // namespace perfd
