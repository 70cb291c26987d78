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

void WindowClip::ClipMemory(Batch& batch) {
  for (const MemoryReading& reading : batch.memory) {
    if (reading.time_ns < window_.begin_ns) bytes_at_start_[reading.process] = reading.rss_bytes;
  }
  std::vector<MemoryReading> kept;
  if (batch.end_ns > window_.begin_ns) {
    for (const auto& [process, bytes] : std::exchange(bytes_at_start_, {})) {
      if (bytes != 0) kept.push_back({process, window_.begin_ns, bytes});
    }
  }
  std::ranges::copy_if(batch.memory, std::back_inserter(kept), [&](const MemoryReading& reading) {
    return reading.time_ns >= window_.begin_ns && reading.time_ns <= window_.end_ns;
  });
  batch.memory = std::move(kept);
}

absl::Status WindowClip::Apply(DecodedBatch& decoded) {
  Batch& batch = decoded.batch;
  if (!batch.totals.empty() &&
      (batch.end_ns == 0 || batch.begin_ns < window_.begin_ns || batch.end_ns > window_.end_ns)) {
    return absl::FailedPreconditionError(
        "this source has totals but no instants; --since and --until need a recording");
  }
  if (decoded.starts_segment) {
    waiting_at_end_.clear();
    bytes_at_start_.clear();
  }
  ClipSamples(decoded.tables, batch.samples);
  ClipSamples(decoded.tables, batch.task_samples);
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
