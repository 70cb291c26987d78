#include "cli/ship/minute_totals.h"

#include <algorithm>

#include "cli/fleet/row_binary.h"
#include "cli/query/idleness.h"
#include "fold/identities.h"
#include "proto/totals.h"

namespace perfd {
namespace {

// A sample is spread over the minutes that it covers, up to this long. The last takes the rest.
constexpr int64_t kLongestSpreadNs = kDay;

// It is part of every row's key, so every release must compute the same.
uint64_t SegmentId(const DecodedBatch& first) {
  RowWriter content;
  content.Add(first.origin.host, first.origin.target, first.batch.begin_ns, first.batch.end_ns);
  for (const Sample& sample : first.batch.samples) {
    content.Add(sample.time_ns, sample.weight_ns, first.tables[sample.thread].tid);
  }
  return content.Hash();
}

int64_t StartOfMinute(int64_t time_ns) { return time_ns - time_ns % kFleetIntervalNs; }

// Only a made-up recording can reach the limits: 64 bits hold a minute of 150 million threads.
void AddClamped(int64_t& sum, int64_t more) {
  sum = static_cast<int64_t>(std::clamp<TotalNs>(TotalNs{sum} + more, INT64_MIN, INT64_MAX));
}

// `part` has the key of the sample's first minute.
void SpreadOverMinutes(const Sample& sample, double variance, MinuteTotal part,
                       RunningTotals& totals) {
  for (int64_t done_ns = 0; done_ns < sample.weight_ns; part.key.time_ns += kFleetIntervalNs) {
    const int64_t reach_ns = part.key.time_ns - sample.time_ns + kFleetIntervalNs;
    const bool last = reach_ns >= std::min(sample.weight_ns, kLongestSpreadNs);
    part.amount = (last ? sample.weight_ns : reach_ns) - done_ns;
    part.samples = done_ns == 0 ? 1 : 0;
    part.variance = variance * part.amount / sample.weight_ns;
    totals.Add(part);
    done_ns += part.amount;
  }
}

}  // namespace

void RunningTotals::Add(const MinuteTotal& more) {
  MinuteTotal& sum = totals_[more.key];
  sum.key = more.key;
  AddClamped(sum.amount, more.amount);
  AddClamped(unsent_[more.key], more.amount);
  sum.samples += more.samples;
  sum.variance += more.variance;
  sum.period_ns = std::max(sum.period_ns, more.period_ns);
}

std::vector<MinuteTotal> RunningTotals::Unsent() const {
  std::vector<MinuteTotal> totals;
  totals.reserve(unsent_.size());
  for (const auto& [key, amount] : unsent_) {
    totals.emplace_back(totals_.at(key)).unsent_amount = amount;
  }
  std::ranges::sort(totals, {}, &MinuteTotal::key);
  return totals;
}

MinuteTotals::MinuteTotals(const DecodedBatch& first)
    : segment_id_(SegmentId(first)), importer_(first.tables, first.origin.host) {}

void MinuteTotals::Add(const DecodedBatch& decoded) {
  const Batch& batch = decoded.batch;
  if (all_sent_) unsent_begin_ns_ = batch.begin_ns;
  all_sent_ =
      all_sent_ && batch.samples.empty() && batch.task_samples.empty() && batch.events.empty();
  end_ns_ = batch.end_ns;
  AddSamples(decoded, batch.samples, threads_);
  AddSamples(decoded, batch.task_samples, tasks_);
  for (const EventSample& event : batch.events) {
    const Site& site = decoded.tables[event.site];
    events_.Add({.key = {.process = importer_.ProcessOf(event.thread),
                         .time_ns = StartOfMinute(event.time_ns),
                         .site = importer_.Import(site.stack, site.cut),
                         .event = importer_.Import(event.type)},
                 .amount = event.amount,
                 .samples = 1});
  }
}

void MinuteTotals::AddSamples(const DecodedBatch& decoded, const std::vector<Sample>& samples,
                              RunningTotals& totals) {
  if (samples.empty()) return;
  const Tables& from = decoded.tables;
  const Batch& batch = decoded.batch;
  // Idleness is in the key too. If a release judged a segment otherwise than the release that began
  // to ship it, the minute in which they change over would count in part twice.
  ThreadIdentities identities(from);
  std::vector<IdleEvidence> evidence(from.threads.size());
  for (const Sample& sample : samples) {
    evidence[identities(sample.thread)].Add(from[sample.site], sample);
  }
  const int64_t length_ns = batch.end_ns - batch.begin_ns;
  for (const Sample& sample : samples) {
    MinuteKey key{.process = importer_.ProcessOf(sample.thread),
                  .time_ns = StartOfMinute(sample.time_ns),
                  .idle = evidence[identities(sample.thread)].IsIdle(length_ns),
                  .site = importer_.Import(sample.site)};
    if (&totals == &tasks_) {
      key.created_at = importer_.Import(from[from[sample.thread].task].created_at, Cut::kNone);
    }
    MinuteTotal total{.key = key, .period_ns = batch.health.period_ns};
    const double variance = TotalOf(from, sample).variance;
    if (!from.IsCrowd(sample.thread)) {
      SpreadOverMinutes(sample, variance, total, totals);
      continue;
    }
    total.amount = sample.weight_ns;
    total.samples = 1;
    total.variance = variance;
    totals.Add(total);
  }
}

void MinuteTotals::MarkSent() {
  threads_.MarkSent();
  tasks_.MarkSent();
  events_.MarkSent();
  all_sent_ = true;
}

}  // namespace perfd
