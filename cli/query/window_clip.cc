#include "cli/query/window_clip.h"

#include <algorithm>

#include "cli/query/spans.h"

namespace perfd {

// Only a wait's last piece knows its waker. So one that outlasts the window goes on in pieces of no
// length, which give it that and add no time.
void WindowClip::ClipSamples(const Tables& tables, std::vector<Sample>& samples) {
  waiting_at_end_.resize(tables.threads.size());
  size_t kept = 0;
  for (const Sample& whole : samples) {
    if (tables.IsCrowd(whole.thread)) {
      if (whole.time_ns >= window_.begin_ns && whole.time_ns < window_.end_ns)
        samples[kept++] = whole;
      continue;
    }
    const Site& site = tables[whole.site];
    Sample sample = Clipped(whole, window_);
    if (whole.time_ns >= window_.end_ns) {
      if (!waiting_at_end_[Index(whole.thread)] || !site.exact) continue;
      sample.time_ns = window_.end_ns;
      sample.weight_ns = 0;
    } else if (sample.weight_ns <= 0) {
      continue;
    }
    if (site.exact && sample.time_ns + sample.weight_ns == window_.end_ns) {
      waiting_at_end_[Index(whole.thread)] = site.unfinished;
    }
    samples[kept++] = sample;
  }
  samples.resize(kept);
}

void WindowClip::NoteMemoryBefore(const Tables& tables, const Batch& batch) {
  for (MemoryReading reading : batch.memory) {
    if (reading.time_ns >= window_.begin_ns) continue;
    const Process& process = tables[reading.process];
    MemoryReading& kept = readings_at_start_[{process.pid, process.start_ns}];
    reading.restarts = reading.restarts || kept.restarts;
    reading.time_ns = window_.begin_ns;
    kept = reading;
  }
  for (const Holding& row : batch.holdings) {
    if (row.time_ns >= window_.begin_ns) continue;
    held_at_start_
        .try_emplace({row.thread, row.site}, Holding{row.thread, row.site, window_.begin_ns})
        .first->second.Change(row.added_bytes - row.removed_bytes);
  }
}

void WindowClip::ClipMemory(Batch& batch) {
  const auto outside = [&](const auto& row) {
    return row.time_ns < window_.begin_ns || row.time_ns > window_.end_ns;
  };
  std::erase_if(batch.memory, outside);
  std::erase_if(batch.holdings, outside);
  if (batch.end_ns <= window_.begin_ns) return;
  std::vector<MemoryReading> at_start;
  for (const auto& [process, reading] : std::exchange(readings_at_start_, {})) {
    if (reading.rss_bytes != 0) at_start.push_back(reading);
  }
  batch.memory.insert(batch.memory.begin(), at_start.begin(), at_start.end());
  for (const auto& [key, row] : std::exchange(held_at_start_, {})) {
    if (row.added_bytes != row.removed_bytes) batch.holdings.push_back(row);
  }
}

absl::Status WindowClip::Apply(DecodedBatch& decoded) {
  Batch& batch = decoded.batch;
  if ((!batch.totals.empty() || (!batch.events.empty() && batch.end_ns == 0)) &&
      (batch.end_ns == 0 || batch.begin_ns < window_.begin_ns || batch.end_ns > window_.end_ns)) {
    return absl::FailedPreconditionError(
        "this source has totals but no instants; --since and --until need a recording");
  }
  if (decoded.starts_segment) {
    waiting_at_end_.clear();
    readings_at_start_.clear();
    held_at_start_.clear();
  }
  ClipSamples(decoded.tables, batch.samples);
  ClipSamples(decoded.tables, batch.task_samples);
  NoteMemoryBefore(decoded.tables, batch);
  ClipMemory(batch);
  std::erase_if(batch.spans, [&](const Span& span) {
    return span.begin_ns < window_.begin_ns || span.end_ns > window_.end_ns;
  });
  const auto outside = [&](const auto& row) {
    return row.time_ns < window_.begin_ns || row.time_ns >= window_.end_ns;
  };
  std::erase_if(batch.wakeups, outside);
  std::erase_if(batch.events, outside);
  if (!keeps_calls_) batch.calls.clear();
  batch.begin_ns = std::max(batch.begin_ns, window_.begin_ns);
  batch.end_ns = std::min(batch.end_ns, window_.end_ns);
  if (batch.begin_ns > batch.end_ns || batch.end_ns == 0) batch.begin_ns = batch.end_ns = 0;
  return absl::OkStatus();
}

}  // namespace perfd
