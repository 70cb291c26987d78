#include "daemon/server/continuous.h"

#include <sys/stat.h>

#include <algorithm>

#include <fmt/format.h>

namespace perfd {
namespace {

constexpr int64_t kClockStepNs = kSecond;
constexpr int64_t kMaxRetryDelayNs = kMinute;
constexpr int64_t kStuckAfterNs = 10 * kMinute;
constexpr std::chrono::seconds kCatchUpTimeout(5);

}  // namespace

absl::Status Continuous::Configure(const std::string& state_dir, const History::Limits& limits,
                                   const std::optional<CaptureOptions>& options) {
  if (history_ == nullptr && !state_dir.empty()) {
    PERFD_TRY(WithRemedy(OpenHistory(state_dir, limits), "choose another --state-dir"));
  }
  if (options != options_) {
    Stop();
    absl::Status started = options.has_value() ? Start(*options) : absl::OkStatus();
    if (!started.ok()) {
      Tend();
      return started;
    }
    options_ = options;
  }
  if (history_ != nullptr) history_->SetLimits(limits);
  return absl::OkStatus();
}

absl::Status Continuous::OpenHistory(const std::string& state_dir, const History::Limits& limits) {
  for (size_t end = 0; end != std::string::npos;) {
    end = state_dir.find('/', end + 1);
    mkdir(state_dir.substr(0, end).c_str(), end == std::string::npos ? 0700 : 0755);
  }
  const auto report = [this](std::string_view kind, std::string_view message) {
    problems_.Report(kind, message);
  };
  PERFD_ASSIGN(auto history, History::Open({state_dir + "/history", limits, report}));
  roll_ups_ = std::make_unique<RollUpStore>(state_dir + "/roll-ups");
  keeper_ = std::make_unique<RollUpKeeper>(*history, *roll_ups_,
                                           std::bind_front(report, "roll-up-failed"));
  keeper_->Start();
  const std::lock_guard lock(mutex_);
  history_ = std::move(history);
  return absl::OkStatus();
}

absl::Status Continuous::Start(const CaptureOptions& options) {
  const auto store = [this](const EncodedBatch& batch) { return Store(batch); };
  const auto finish = [this](const absl::Status& outcome) {
    const std::lock_guard lock(mutex_);
    outcome_ = outcome;
    stored_.notify_all();
  };
  PERFD_ASSIGN(auto session, captures_.Start(options, geteuid(), store, finish));
  const std::lock_guard lock(mutex_);
  session_ = std::move(session);
  last_batch_ns_ = MonotonicNs();
  return absl::OkStatus();
}

void Continuous::Stop() {
  std::unique_lock lock(mutex_);
  std::shared_ptr<Session> session = std::move(session_);
  lock.unlock();
  if (session == nullptr) return;
  session.reset();  // stores the last batch
  history_->Seal();
  lock.lock();
  outcome_.reset();
  stored_.notify_all();
}

SinkAnswer Continuous::Store(const EncodedBatch& batch) {
  const History::Next next =
      history_->Append(batch.bytes, batch.starts_segment, batch.begin_ns, batch.end_ns);
  const std::lock_guard lock(mutex_);
  stored_until_ns_ = batch.end_ns;
  last_batch_ns_ = MonotonicNs();
  stored_.notify_all();
  return next == History::Next::kNewSegment ? SinkAnswer::kStartNewSegment : SinkAnswer::kContinue;
}

// NTP slews both clocks alike, so only a step or a suspend changes their difference.
void Continuous::WatchClock() {
  const int64_t step_ns = UnixNs() - MonotonicNs() - clock_offset_ns_;
  if (std::abs(step_ns) < kClockStepNs) return;
  clock_offset_ns_ += step_ns;
  problems_.Report("clock-step", fmt::format("the clock stepped {} by {}; history carries on",
                                             step_ns > 0 ? "forward" : "back",
                                             FormatDuration(std::abs(step_ns))));
}

void Continuous::Tend() {
  WatchClock();
  if (history_ != nullptr) history_->Expire();
  if (!options_.has_value()) return;
  std::unique_lock lock(mutex_);
  const std::optional<absl::Status> outcome = outcome_;
  lock.unlock();

  if (outcome.has_value()) {
    problems_.Report("capture-failed",
                     fmt::format("continuous capture stopped, and will be restarted: {}",
                                 outcome->ok() ? "its scope ended" : Message(*outcome)));
    Stop();
  }
  if (session_ != nullptr || MonotonicNs() < retry_at_ns_) return;

  const absl::Status started = Start(*options_);
  retry_delay_ns_ = started.ok() ? 0 : std::clamp(2 * retry_delay_ns_, kSecond, kMaxRetryDelayNs);
  retry_at_ns_ = MonotonicNs() + retry_delay_ns_;
  if (started.ok()) return;
  problems_.Report("capture-failed", Message(WithContext(started, "continuous capture is down")));
}

bool Continuous::Stuck() const {
  const std::lock_guard lock(mutex_);
  return session_ != nullptr && MonotonicNs() - last_batch_ns_ > kStuckAfterNs;
}

const History* Continuous::history() const {
  const std::lock_guard lock(mutex_);
  return history_.get();
}

void Continuous::CatchUp() {
  std::unique_lock lock(mutex_);
  if (session_ == nullptr) return;
  const int64_t now_ns = UnixNs();
  const int64_t asked_ns = MonotonicNs();
  session_->Flush();
  stored_.wait_for(lock, kCatchUpTimeout, [&] {
    return session_ == nullptr || outcome_.has_value() ||
           (last_batch_ns_ > asked_ns && stored_until_ns_ >= now_ns - kMillisecond);
  });
}

}  // namespace perfd
