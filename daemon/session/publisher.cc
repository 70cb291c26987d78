#include "daemon/session/publisher.h"

#include <malloc.h>

#include "daemon/capture/cpu_sets.h"

namespace perfd {
namespace {

// Of the work on a batch. A sample takes about as long as ten entries of the log.
double ShareOfLog(const RawBatch& raw) {
  double entries = 0;
  for (const auto& of_cpu : raw.wakeups.by_cpu) entries += of_cpu.size();
  return entries / (entries + 10.0 * raw.samples.size() + 1);
}

}  // namespace

Publisher::Publisher(Background& background, Origin origin, BatchSink sink, CostTotals& cost)
    : cost_(cost),
      sink_(std::move(sink)),
      batcher_(background, std::move(origin)),
      thread_(&Publisher::Run, this) {}

bool Publisher::busy() const {
  const std::lock_guard lock(mutex_);
  return busy_;
}

void Publisher::AwaitIdle() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !busy_; });
}

Session::Stats Publisher::stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

void Publisher::Publish(ClosedWindow closed) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !busy_; });
  next_ = std::move(closed);
  busy_ = true;
  changed_.notify_all();
}

absl::Status Publisher::Finish() {
  if (thread_.joinable()) {
    std::unique_lock lock(mutex_);
    finishing_ = true;
    changed_.notify_all();
    lock.unlock();
    thread_.join();
  }
  return failure_;
}

void Publisher::Run() {
  pthread_setname_np(pthread_self(), "publish");
  ThreadCost thread_cost(cost_);
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return next_ || finishing_; });
    if (!next_) return;
    ClosedWindow closed = *std::exchange(next_, std::nullopt);
    lock.unlock();
    if (!stopped_) failure_ = Deliver(std::move(closed), thread_cost);
    if (!failure_.ok()) stopped_ = true;
    thread_cost.Charge();
    lock.lock();
    busy_ = false;
    changed_.notify_all();
  }
}

absl::Status Publisher::Deliver(ClosedWindow closed, ThreadCost& thread_cost) {
  const Sampling& sampling = closed.stretch.sampling;
  Health health{.period_ns = std::max(sampling.timer_period_ns, sampling.wait_period_ns),
                .capacity_ns = (closed.end_ns - closed.begin_ns) * OnlineCpus(),
                .shedding = closed.stretch.shedding,
                .losses = std::move(closed.raw.losses),
                .wakeups_logged = closed.raw.wakeups.whole,
                .trap_ns = closed.raw.trap_ns,
                .part_time_ns = closed.stretch.part_time_ns};
  const double share_of_log = ShareOfLog(closed.raw);
  Batch batch = batcher_.Prepare(std::move(closed.raw), sampling, closed.last);
  thread_cost.Charge(share_of_log);
  const int64_t so_far_ns = cost_.daemon_ns + cost_.task_ns + cost_.helper_ns();
  const int64_t daemon_ns = so_far_ns - std::exchange(reported_daemon_ns_, so_far_ns);
  health.cost_ns = closed.probe_cost_ns + daemon_ns + health.trap_ns;
  health.busiest_cost_ns =
      OnlineCpus() * (closed.stretch.busiest_probes_ns + daemon_ns / cost_.daemon_cpus) +
      health.trap_ns;
  batch.begin_ns = closed.begin_ns;
  batch.end_ns = closed.end_ns;
  batch.health = std::move(health);
  Count(batch);

  PERFD_ASSIGN(const Batcher::Encoded encoded, batcher_.Encode(std::move(batch)));
  thread_cost.Charge(share_of_log);
  {
    const std::lock_guard lock(mutex_);
    stats_.bytes += static_cast<int64_t>(encoded.bytes.size());
  }
  const SinkAnswer answer =
      sink_({encoded.bytes, encoded.starts_segment, encoded.earliest_ns, encoded.end_ns});
  if (answer == SinkAnswer::kStop) stopped_ = true;
  if (answer == SinkAnswer::kStartNewSegment) batcher_.StartNewSegment();
  // The old segment's tables are in pieces all over the heap.
  if (encoded.starts_segment && !closed.last) malloc_trim(0);
  return absl::OkStatus();
}

void Publisher::Count(const Batch& batch) {
  const std::lock_guard lock(mutex_);
  stats_.samples += static_cast<int64_t>(batch.samples.size());
  stats_.threads = static_cast<int64_t>(batch.ledgers.size());
  stats_.total_cost_ns += batch.health.cost_ns;
  stats_.total_capacity_ns += batch.health.capacity_ns;
  stats_.worst_shedding = std::max(stats_.worst_shedding, batch.health.shedding);
  const std::map<std::string, int64_t> earlier = std::move(stats_.latest.losses);
  stats_.latest = batch.health;
  for (const auto& [cause, count] : earlier) stats_.latest.losses[cause] += count;
}

}  // namespace perfd
