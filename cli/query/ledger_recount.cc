#include "cli/query/ledger_recount.h"

#include <algorithm>

namespace perfd {

void LedgerRecount::Note(const DecodedBatch& decoded) {
  const Tables& tables = decoded.tables;
  for (const ThreadId thread : noted_) by_thread_[Index(thread)].running_before_ns = 0;
  noted_.clear();
  by_thread_.resize(std::max(by_thread_.size(), tables.threads.size()));
  const auto note = [&](const auto& row) {
    if (tables[row.site].state != State::kRunning) return;
    double& running_ns = by_thread_[Index(row.thread)].running_before_ns;
    if (running_ns == 0) noted_.push_back(row.thread);
    running_ns += static_cast<double>(row.weight_ns);
  };
  std::ranges::for_each(decoded.batch.samples, note);
  std::ranges::for_each(decoded.batch.totals, note);
}

void LedgerRecount::Recount(const Tables& tables, const std::vector<Sample>& samples,
                            const std::vector<Total>& totals, std::vector<Ledger>& ledgers) {
  std::vector<ThreadId> threads;
  const auto after = [&](ThreadId thread) -> TotalLedger& {
    Times& times = by_thread_[Index(thread)];
    if (!std::exchange(times.listed, true)) {
      threads.push_back(thread);
      times.after = {thread};
    }
    return times.after;
  };
  const auto count = [&](const auto& row) {
    TimeIn(after(row.thread), tables[row.site].state) += row.weight_ns;
  };
  std::ranges::for_each(samples, count);
  std::ranges::for_each(totals, count);
  for (const Ledger& before : ledgers) {
    Times& times = by_thread_[Index(before.thread)];
    if (!times.listed) continue;
    const double kept = times.running_before_ns == 0
                            ? 1
                            : static_cast<double>(times.after.running_ns) / times.running_before_ns;
    ForEachCounter(times.after, before,
                   [&](int64_t& sum, int64_t all) { AddCount(sum, std::min(kept, 1.0) * all); });
  }
  ledgers.clear();
  for (const ThreadId thread : threads) {
    Times& times = by_thread_[Index(thread)];
    times.listed = false;
    if (times.after.elapsed_ns() != 0) AppendLedger(times.after, ledgers);
  }
}

void LedgerRecount::Apply(DecodedBatch& decoded) {
  Batch& batch = decoded.batch;
  Recount(decoded.tables, batch.samples, batch.totals, batch.ledgers);
  Recount(decoded.tables, batch.task_samples, {}, batch.task_ledgers);
}

}  // namespace perfd
