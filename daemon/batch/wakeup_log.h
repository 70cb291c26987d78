// Turns the probes' log of wake-ups, which knows threads by serial, into a batch's rows.
#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>

#include "daemon/collect/raw_batch.h"

namespace perfd {

class WakeupLog {
 public:
  // The raw batch's ids must be the segment's. Each thread also gets a birth, even if the window's
  // log was given up.
  std::vector<Wakeup> Translate(const RawBatch& raw);
  // Carries what it holds into a new segment.
  void Import(TableImporter& import);

 private:
  struct KnownThread {
    ThreadId row{};
    int64_t batch = 0;  // of its latest ledger
  };
  struct Entry {
    perfd_wakeup logged;
    uint32_t cpu = 0;
  };

  void AddBirths(const std::vector<RawLedger>& ledgers, std::vector<Wakeup>& rows);
  ThreadId RowOf(uint32_t serial) const;
  bool Add(const Entry& entry, std::vector<Wakeup>& rows) const;

  absl::flat_hash_map<uint32_t, KnownThread> threads_;  // by serial
  std::vector<Entry> early_;  // of threads that were born too late for the last sweep
  int64_t batch_ = 0;
};

}  // namespace perfd
