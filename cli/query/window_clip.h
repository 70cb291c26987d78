// Cuts batches down to --since and --until.
#pragma once

#include <map>
#include <vector>

#include "cli/filter/time_window.h"
#include "proto/stream.h"

namespace perfd {

// For one reading of the source.
class WindowClip {
 public:
  // Counts of calls have no instants, so they go unless the window takes in the whole source.
  WindowClip(TimeWindow window, bool keeps_calls) : window_(window), keeps_calls_(keeps_calls) {}

  // Keeps the spans that lie wholly inside, and each process's memory as it was at the start. A
  // batch that is wholly outside loses its times. Ledgers are left for LedgerRecount.
  absl::Status Apply(DecodedBatch& decoded);

 private:
  void ClipSamples(const Tables& tables, std::vector<Sample>& samples);
  void NoteMemoryBefore(const Tables& tables, const Batch& batch);
  void ClipMemory(Batch& batch);

  TimeWindow window_;
  bool keeps_calls_;
  // Of this segment.
  std::vector<bool> waiting_at_end_;  // by thread row
  // By pid and start.
  std::map<std::pair<int32_t, int64_t>, MemoryReading> readings_at_start_;
  std::map<std::pair<ThreadId, SiteId>, Holding> held_at_start_;
};

}  // namespace perfd
