#include "daemon/batch/batcher.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "daemon/batch/task_time.h"

namespace perfd {
namespace {

// Tables restart past this size, which bounds the memory of both the writer and a reader.
constexpr size_t kSegmentRows = 500'000;
constexpr size_t kContinuousSegmentRows = 100'000;
// A smaller difference between the clocks is the delay between reading them.
constexpr int64_t kClockStepNs = 50 * kMillisecond;

int64_t UnixOffsetNs() {
  while (true) {
    const int64_t before_ns = MonotonicNs();
    const int64_t unix_ns = UnixNs();
    if (MonotonicNs() - before_ns < kMillisecond) return unix_ns - before_ns;
  }
}

}  // namespace

Batcher::Batcher(Background& background, Origin origin)
    : background_(background),
      origin_(std::move(origin)),
      segment_(std::make_unique<Segment>(background, origin_)),
      holdings_(origin_.continuous ? kSecond : 10 * kMillisecond),
      unix_offset_ns_(UnixOffsetNs()) {}

Batch Batcher::Prepare(RawBatch raw, const Sampling& sampling, bool last) {
  // What the living threads and their memory need is carried over, so that does not count.
  constexpr size_t kRowsPerThread = 8;
  const size_t limit = origin_.continuous ? kContinuousSegmentRows : kSegmentRows;
  if (segment_->builder.tables().Rows() >
      limit + std::max(kRowsPerThread * accounts_.size(), segment_->carried_rows)) {
    StartNewSegment();
  }
  segment_->namer.Translate(raw);
  for (const RawSample& seen : raw.samples) accounts_[seen.serial].Add(seen.sample);
  for (const RawLedger& ledger : raw.ledgers) accounts_[ledger.serial].Add(ledger);

  Batch batch{.spans = std::move(raw.spans),
              .late_names = std::move(raw.late_names),
              .events = std::move(raw.events),
              .notices = std::move(raw.notices),
              .last = last};
  if (!origin_.continuous) batch.wakeups = wakeups_.Translate(raw);
  for (const std::string& name : raw.stalled) {
    batch.notices.push_back(fmt::format(
        "{} did not answer in time, so its stacks are cut short or unnamed; look for a hung mount "
        "or device",
        name));
  }
  for (const Calls& calls : raw.calls) batch.calls.push_back(calls.row);
  absl::erase_if(accounts_, [&](auto& item) {
    return item.second.Settle(sampling, last, segment_->builder, batch);
  });
  AddTaskTime(raw, segment_->builder, batch);
  holdings_.Add(raw, segment_->builder.tables(), batch);
  return batch;
}

void Batcher::ConvertToUnixTime(Batch& batch) {
  const int64_t step_ns = UnixOffsetNs() - unix_offset_ns_;
  if (std::abs(step_ns) > kClockStepNs) {
    unix_offset_ns_ += step_ns;
    batch.notices.push_back(fmt::format("the clock stepped {} by {}, shortly before {}",
                                        step_ns > 0 ? "forward" : "back",
                                        FormatDuration(std::abs(step_ns)), FormatTime(UnixNs())));
  }
  const auto convert = [this](auto&... times_ns) { ((times_ns += unix_offset_ns_), ...); };
  convert(batch.begin_ns, batch.end_ns);
  for (Sample& sample : batch.samples) convert(sample.time_ns);
  for (Sample& sample : batch.task_samples) convert(sample.time_ns);
  for (MemoryReading& reading : batch.memory) convert(reading.time_ns);
  for (Holding& holding : batch.holdings) convert(holding.time_ns);
  for (EventSample& event : batch.events) convert(event.time_ns);
  for (Wakeup& wakeup : batch.wakeups) convert(wakeup.time_ns);
  for (Span& span : batch.spans) convert(span.begin_ns, span.end_ns);
}

absl::StatusOr<Batcher::Encoded> Batcher::Encode(Batch batch) {
  ConvertToUnixTime(batch);
  Encoded encoded{.starts_segment = !std::exchange(segment_->started, true),
                  .earliest_ns = batch.begin_ns,
                  .end_ns = batch.end_ns};
  for (const Sample& sample : batch.samples) {
    encoded.earliest_ns = std::min(encoded.earliest_ns, sample.time_ns);
  }
  PERFD_ASSIGN(encoded.bytes, segment_->writer.Write(segment_->builder.tables(), std::move(batch)));
  return encoded;
}

void Batcher::StartNewSegment() {
  const auto old = std::exchange(segment_, std::make_unique<Segment>(background_, origin_));
  TableImporter import(old->builder.tables(), segment_->builder);
  for (auto& [serial, account] : accounts_) account.Import(import);
  wakeups_.Import(import);
  holdings_.Import(import);
  segment_->carried_rows = segment_->builder.tables().Rows();
}

}  // namespace perfd
