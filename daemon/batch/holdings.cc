#include "daemon/batch/holdings.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"

namespace perfd {
namespace {

constexpr int64_t kLeastChangeOneIn = 64;
constexpr int kMostBatchesUnseen = 2;

std::string KillNotice(const Tables& tables, ProcessId id, int64_t time_ns, int64_t peak_bytes) {
  const Process& process = tables[id];
  return fmt::format(
      "the kernel killed {} (pid {}) for lack of memory at {}, after a peak of {}; "
      "`report --pid {} --view memory` shows what it held",
      tables[process.name], process.pid, FormatTime(UnixNs() - MonotonicNs() + time_ns),
      FormatSize(peak_bytes), process.pid);
}

}  // namespace

void Holdings::Add(RawBatch& raw, const Tables& tables, Batch& batch) {
  followed_ = raw.pages.followed;
  rough_ = raw.pages.rough;
  if (std::exchange(restates_, false)) Restate(tables, batch);
  for (const RawFault& fault : raw.faults) holders_[fault.id] = {fault.thread, fault.site};
  std::map<ProcessKey, News> news;
  for (const RawReading& reading : raw.memory) {
    news[KeyOf(tables[reading.row.process])].readings.push_back(reading);
  }
  for (const PageChange& change : raw.pages.rows) {
    const auto holder = holders_.find(change.fault);
    if (holder == holders_.end()) continue;
    news[KeyOf(tables[tables[holder->second.thread].process])].changes.push_back(change);
  }
  for (auto& [key, of_process] : news) {
    ProcessState& process = processes_[key];
    AddNews(of_process, process, batch);
    const MemoryReading& latest = process.latest;
    if (latest.oom_killed) {
      batch.notices.push_back(
          KillNotice(tables, latest.process, latest.time_ns, process.peak_bytes));
    }
  }
  absl::erase_if(holders_, [](const auto& item) { return item.second.pages <= 0; });
  // Each sweep gives a reading of every process in scope.
  for (auto& [key, process] : processes_) ++process.batches_unseen;
  std::erase_if(processes_, [](const auto& item) {
    return item.second.latest.rss_bytes == 0 || item.second.batches_unseen > kMostBatchesUnseen;
  });
}

void Holdings::AddNews(News& news, ProcessState& process, Batch& batch) {
  std::ranges::stable_sort(news.readings, {}, [](const RawReading& it) { return it.row.time_ns; });
  // The timer can sample a process while its end is being recorded.
  const auto gone = std::ranges::find(news.readings, 0, [](auto& it) { return it.row.rss_bytes; });
  if (gone != news.readings.end()) news.readings.erase(std::next(gone), news.readings.end());
  std::ranges::stable_sort(news.changes, {}, &PageChange::time_ns);
  const std::vector<bool> chosen = ChooseReadings(news.readings);
  auto change = news.changes.begin();
  for (size_t i = 0; i < news.readings.size(); ++i) {
    const RawReading& reading = news.readings[i];
    for (; change != news.changes.end() && change->time_ns <= reading.row.time_ns; ++change) {
      Apply(*change, process);
    }
    Note(reading, process);
    if (chosen[i] || process.kept.process != reading.row.process) Write(process, batch);
  }
  int64_t end_ns = process.latest.time_ns;
  for (; change != news.changes.end(); ++change) {
    Apply(*change, process);
    end_ns = change->time_ns;
  }
  WriteHoldings(process, end_ns, batch);
}

std::vector<bool> Holdings::ChooseReadings(std::span<const RawReading> readings) const {
  std::vector<bool> chosen(readings.size());
  size_t highest = 0;
  for (size_t i = 0; i < readings.size(); ++i) {
    const MemoryReading& reading = readings[i].row;
    if (reading.rss_bytes > readings[highest].row.rss_bytes) highest = i;
    if (i + 1 == readings.size() ||
        readings[i + 1].row.time_ns / slice_ns_ != reading.time_ns / slice_ns_) {
      chosen[i] = chosen[highest] = true;
      highest = i + 1;
    }
  }
  return chosen;
}

void Holdings::Apply(const PageChange& change, ProcessState& process) {
  Holder& holder = holders_[change.fault];
  holder.held_bytes += change.held_bytes;
  holder.pages += change.pages;
  process.latest.sampled_bytes =
      std::max<int64_t>(process.latest.sampled_bytes + change.held_bytes, 0);
  Holding& row = process.unwritten[{holder.thread, holder.site}];
  row.Change(change.held_bytes);
  row.touched_bytes += change.touched_bytes;
}

// What a process had at first can only shrink, and cannot be more than it has.
void Holdings::Note(const RawReading& reading, ProcessState& process) {
  const MemoryReading before = std::exchange(process.latest, reading.row);
  MemoryReading& latest = process.latest;
  latest.sampled_bytes = before.sampled_bytes;
  const bool is_first = process.start_stack == 0;
  if (std::exchange(process.start_stack, reading.start_stack) == reading.start_stack) {
    latest.earlier_bytes = std::min(before.earlier_bytes, latest.own_bytes());
    latest.inherited_bytes = std::min(before.inherited_bytes, latest.own_bytes());
  } else if (is_first && reading.origin != MemoryOrigin::kThisCapture) {
    (reading.origin == MemoryOrigin::kParent ? latest.inherited_bytes : latest.earlier_bytes) =
        latest.own_bytes();
  }
  process.peak_bytes = std::max(process.peak_bytes, latest.rss_bytes);
  process.batches_unseen = 0;
}

void Holdings::Write(ProcessState& process, Batch& batch) const {
  MemoryReading reading = process.latest;
  const MemoryReading& kept = process.kept;
  const int64_t difference = std::max(std::abs(reading.rss_bytes - kept.rss_bytes),
                                      std::abs(reading.sampled_bytes - kept.sampled_bytes));
  if (difference <= kept.rss_bytes / kLeastChangeOneIn &&
      (reading.process == kept.process || reading.rss_bytes == 0)) {
    return;
  }
  reading.time_ns = std::max(reading.time_ns, process.written_ns);
  reading.restarts = followed_ && kept.process == ProcessId{};
  reading.rough = rough_;
  batch.memory.push_back(process.kept = reading);
  WriteHoldings(process, reading.time_ns, batch);
}

void Holdings::WriteHoldings(ProcessState& process, int64_t time_ns, Batch& batch) {
  process.written_ns = std::max(process.written_ns, time_ns);
  for (auto [key, row] : std::exchange(process.unwritten, {})) {
    row.touched_bytes = std::max<int64_t>(row.touched_bytes, 0);
    if (row == Holding{}) continue;
    std::tie(row.thread, row.site) = key;
    row.time_ns = process.written_ns;
    batch.holdings.push_back(row);
  }
}

void Holdings::Import(TableImporter& import) {
  for (auto& [id, holder] : holders_) {
    holder.thread = import(holder.thread);
    holder.site = import(holder.site);
  }
  for (auto& [key, process] : processes_) {
    process.latest.process = import(process.latest.process);
    process.kept = {};
  }
  restates_ = true;
}

void Holdings::Restate(const Tables& tables, Batch& batch) {
  for (const auto& [id, holder] : holders_) {
    const auto process = processes_.find(KeyOf(tables[tables[holder.thread].process]));
    if (process == processes_.end()) continue;
    process->second.unwritten[{holder.thread, holder.site}].Change(holder.held_bytes);
  }
  for (auto& [key, process] : processes_) {
    ++process.written_ns;  // after all the rows that these replace
    Write(process, batch);
  }
}

}  // namespace perfd
