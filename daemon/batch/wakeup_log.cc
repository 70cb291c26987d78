#include "daemon/batch/wakeup_log.h"

namespace perfd {
namespace {

// A thread that has exited is still the waker of one that has yet to run.
constexpr int64_t kBatchesRemembered = 3;

}  // namespace

ThreadId WakeupLog::RowOf(uint32_t serial) const {
  const auto found = threads_.find(serial);
  return found == threads_.end() ? ThreadId{} : found->second.row;
}

void WakeupLog::AddBirths(const std::vector<RawLedger>& ledgers, std::vector<Wakeup>& rows) {
  std::vector<const RawLedger*> firsts;
  for (const RawLedger& ledger : ledgers) {
    const auto [known, is_new] = threads_.try_emplace(static_cast<uint32_t>(ledger.serial));
    if (is_new) firsts.push_back(&ledger);
    // By its last switch a thread has lost its parent, and with it its row.
    if (is_new || !ledger.gone) known->second.row = ledger.thread;
    known->second.batch = batch_;
  }
  for (const RawLedger* ledger : firsts) {
    const perfd_totals& totals = ledger->totals;
    const auto age_ns = static_cast<int64_t>(totals.running_ns + totals.runnable_ns +
                                             totals.blocked_ns + totals.lost_ns);
    const ThreadId creator = RowOf(ledger->creator_serial);
    rows.push_back({ledger->time_ns - age_ns, ledger->thread, creator,
                    creator == ThreadId{} ? WakerKind::kUnknown : WakerKind::kThread,
                    /*birth=*/true});
  }
}

// False if a thread is not known.
bool WakeupLog::Add(const Entry& entry, std::vector<Wakeup>& rows) const {
  const perfd_wakeup& logged = entry.logged;
  const ThreadId woken = RowOf(logged.serial);
  const ThreadId waker = logged.waker_serial == 0 ? ThreadId{} : RowOf(logged.waker_serial);
  if (woken == ThreadId{} || (logged.waker_serial != 0 && waker == ThreadId{})) return false;
  rows.push_back({static_cast<int64_t>(logged.time_ns), woken, waker,
                  waker == ThreadId{} ? WakerKind::kUnknown : WakerKind::kThread, /*birth=*/false,
                  static_cast<int64_t>(logged.blocked_ns), static_cast<int64_t>(logged.runnable_ns),
                  entry.cpu});
  return true;
}

std::vector<Wakeup> WakeupLog::Translate(const RawBatch& raw) {
  ++batch_;
  size_t entries = early_.size() + raw.ledgers.size();
  for (const auto& of_cpu : raw.wakeups.by_cpu) entries += of_cpu.size();
  std::vector<Wakeup> rows;
  rows.reserve(entries);
  AddBirths(raw.ledgers, rows);
  for (const Entry& entry : std::exchange(early_, {})) Add(entry, rows);
  for (uint32_t cpu = 0; cpu < raw.wakeups.by_cpu.size(); ++cpu) {
    for (const perfd_wakeup& logged : raw.wakeups.by_cpu[cpu]) {
      if (!Add({logged, cpu}, rows)) early_.push_back({logged, cpu});
    }
  }
  absl::erase_if(threads_, [&](const auto& known) {
    return batch_ - known.second.batch >= kBatchesRemembered;
  });
  return rows;
}

void WakeupLog::Import(TableImporter& import) {
  for (auto& [serial, known] : threads_) known.row = import(known.row);
}

}  // namespace perfd
