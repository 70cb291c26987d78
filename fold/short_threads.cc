#include "fold/short_threads.h"

#include <algorithm>

#include "fold/identities.h"

namespace perfd {
namespace {

// By thread row.
std::vector<bool> FindShortThreads(const Sums& sums, size_t count) {
  const Tables& tables = sums.tables();
  ThreadIdentities identities(tables);
  std::vector<TotalNs> elapsed_ns(tables.threads.size());
  sums.ForEachTotal(
      [&](const Total& total) { elapsed_ns[identities(total.thread)] += total.weight_ns; });
  std::vector<bool> is_short(tables.threads.size());
  if (count >= elapsed_ns.size()) return is_short;
  std::vector<TotalNs> ranked = elapsed_ns;
  std::ranges::nth_element(ranked, ranked.begin() + count, std::greater());
  const TotalNs longest_ns = std::min<TotalNs>(ranked[count], (sums.end_ns - sums.begin_ns) / 2);
  for (size_t row = 0; row < is_short.size(); ++row) {
    is_short[row] = elapsed_ns[identities(static_cast<ThreadId>(row))] <= longest_ns;
  }
  return is_short;
}

}  // namespace

std::vector<int32_t> MergeShortThreads(Sums& sums, size_t count) {
  const Tables& tables = sums.tables();
  const std::vector<bool> is_short = FindShortThreads(sums, count);
  std::vector<bool> process_is_kept(tables.processes.size());
  for (size_t row = 0; row < is_short.size(); ++row) {
    if (!is_short[row]) process_is_kept[Index(tables.threads[row].process)] = true;
  }

  std::vector<int32_t> given_up;
  const auto merged_row = [&](Thread thread) {
    if (thread.tid != 0) {
      given_up.push_back(std::exchange(thread.tid, 0));
      ++sums.quality.merged_threads;
    }
    if (Task task = tables[thread.task]; task.id != 0) {
      task.id = 0;
      task.crowd = Crowd::kBusy;
      thread.name = task.function;
      thread.task = sums.builder.Add(task);
    }
    if (!process_is_kept[Index(thread.process)]) {
      Process process = tables[thread.process];
      given_up.push_back(std::exchange(process.pid, 0));
      process.parent_pid = 0;
      process.start_ns = 0;
      process.command = {};
      thread.process = sums.builder.Add(process);
    }
    return sums.builder.Add(thread);
  };
  std::vector<std::optional<ThreadId>> merged(is_short.size());
  const auto move = [&](ThreadId& thread) {
    if (!is_short[Index(thread)]) return;
    std::optional<ThreadId>& row = merged[Index(thread)];
    if (!row) row = merged_row(tables[thread]);
    thread = *row;
  };
  for (Total& total : sums.totals) move(total.thread);
  for (TotalLedger& ledger : sums.ledgers) {
    if (ledger != TotalLedger{}) move(ledger.thread);
  }
  return given_up;
}

}  // namespace perfd
