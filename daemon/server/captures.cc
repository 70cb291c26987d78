#include "daemon/server/captures.h"

#include <malloc.h>

#include <algorithm>

#include <fmt/format.h>

#include "daemon/server/log.h"
#include "proto/control.pb.h"

namespace perfd {

void Captures::Configure(int64_t max_on_demand, const std::map<std::string, std::string>& labels,
                         const std::string& host) {
  const std::lock_guard lock(mutex_);
  max_on_demand_ = max_on_demand;
  labels_ = labels;
  host_ = host;
}

absl::StatusOr<Captures::Position> Captures::Reserve(CaptureOptions options, uid_t uid) {
  const std::lock_guard lock(mutex_);
  if (!options.continuous) {
    if (options.owner && std::ranges::count(entries_, uid, &Entry::uid) != 0) {
      return absl::ResourceExhaustedError("you have a recording under way; wait for it to end");
    }
    // Members have as many to themselves as the other users have together.
    const auto on_demand = [&](const Entry& entry) {
      return !entry.options.continuous &&
             entry.options.owner.has_value() == options.owner.has_value();
    };
    if (std::ranges::count_if(entries_, on_demand) >= max_on_demand_) {
      return absl::ResourceExhaustedError(
          fmt::format("the daemon is at its limit of {} recordings at once; wait for one to end "
                      "(see `perfd-ctl status`), or raise max-captures",
                      max_on_demand_));
    }
    options.labels.insert(labels_.begin(), labels_.end());
    options.host = host_;
  }
  return entries_.insert(entries_.end(), {++last_id_, uid, std::move(options), MonotonicNs()});
}

absl::StatusOr<std::shared_ptr<Session>> Captures::Start(
    CaptureOptions options, uid_t uid, BatchSink sink,
    std::function<void(const absl::Status&)> finished) {
  PERFD_ASSIGN(const Position entry, Reserve(std::move(options), uid));
  absl::StatusOr<std::unique_ptr<Session>> session =
      Session::Start(entry->options, objects_, std::move(sink), std::move(finished));
  if (!session.ok()) {
    Remove(entry);
    return session.status();
  }
  LogInfo(fmt::format("capture {} began for user {}: {} at {} Hz", entry->id, uid,
                      entry->options.target, entry->options.frequency_hz));
  const std::lock_guard lock(mutex_);
  entry->session = *std::move(session);
  return std::shared_ptr<Session>(entry->session.get(), [this, entry](Session*) { Remove(entry); });
}

void Captures::Remove(Position entry) {
  std::unique_lock lock(mutex_);
  std::unique_ptr<Session> session = std::move(entry->session);
  lock.unlock();
  if (session != nullptr) {
    session.reset();  // may wait for the last batch
    malloc_trim(0);
    LogInfo(fmt::format("capture {} ended", entry->id));
  }
  lock.lock();
  entries_.erase(entry);
}

void Captures::Describe(const std::optional<Owner>& owner, pb::DaemonStatus& status) const {
  const std::lock_guard lock(mutex_);
  status.set_max_captures(static_cast<int32_t>(max_on_demand_));
  for (const Entry& entry : entries_) {
    if (entry.session == nullptr || (owner && entry.options.owner != owner)) continue;
    const Session::Stats stats = entry.session->stats();
    const Health& health = stats.latest;
    pb::CaptureStatus& out = *status.add_captures();
    out.set_id(entry.id);
    out.set_target(entry.options.target);
    out.set_continuous(entry.options.continuous);
    out.set_uid(entry.uid);
    out.set_elapsed_ns(MonotonicNs() - entry.started_ns);
    out.set_frequency_hz(entry.options.frequency_hz);
    out.set_period_ns(health.period_ns);
    if (health.capacity_ns > 0) {
      out.set_overhead_percent(100.0 * health.cost_ns / health.capacity_ns);
      out.set_busiest_cpu_overhead_percent(100.0 * health.busiest_cost_ns / health.capacity_ns);
    }
    out.set_part_time(health.part_time_ns != 0);
    out.set_max_overhead_percent(entry.options.max_overhead_percent);
    out.set_shedding(Index(health.shedding));
    out.set_samples(stats.samples);
    out.set_threads(stats.threads);
    out.set_stream_bytes(stats.bytes);
    out.set_cost_ns(stats.total_cost_ns);
    out.set_capacity_ns(stats.total_capacity_ns);
    out.set_worst_shedding(Index(stats.worst_shedding));
    out.mutable_losses()->insert(health.losses.begin(), health.losses.end());
  }
}

}  // namespace perfd
