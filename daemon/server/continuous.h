// The capture that feeds history, kept running through its own failures.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

#include "daemon/history/roll_up_keeper.h"
#include "daemon/server/captures.h"
#include "daemon/server/log.h"

namespace perfd {

// Any thread may call history, roll_ups and CatchUp. The rest are the main thread's.
class Continuous {
 public:
  Continuous(Captures& captures, Problems& problems) : captures_(captures), problems_(problems) {}
  ~Continuous() { Stop(); }

  // Opens history in `state_dir`, unless that is empty or history is open, and runs `options` or
  // stops. After an error, what ran before runs on.
  absl::Status Configure(const std::string& state_dir, const History::Limits& limits,
                         const std::optional<CaptureOptions>& options);

  // Call it every few seconds. It expires history, and restarts the capture if need be.
  void Tend();
  // Whether the capture has gone minutes without a batch, which only a restart of the daemon cures.
  bool Stuck() const;

  // Null if none is kept. Once there is one, it lasts as long as this object.
  const History* history() const;
  // Only once there is history.
  RollUpStore& roll_ups() const { return *roll_ups_; }
  // Brings history up to the present, or gives up after a few seconds.
  void CatchUp();

 private:
  absl::Status OpenHistory(const std::string& state_dir, const History::Limits& limits);
  absl::Status Start(const CaptureOptions& options);
  void Stop();
  void WatchClock();
  SinkAnswer Store(const EncodedBatch& batch);

  Captures& captures_;
  Problems& problems_;
  std::optional<CaptureOptions> options_;
  int64_t clock_offset_ns_ = UnixNs() - MonotonicNs();
  int64_t retry_at_ns_ = 0;
  int64_t retry_delay_ns_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable stored_;
  std::unique_ptr<History> history_;
  std::unique_ptr<RollUpStore> roll_ups_;
  std::unique_ptr<RollUpKeeper> keeper_;
  std::shared_ptr<Session> session_;
  std::optional<absl::Status> outcome_;  // once the session has finished
  int64_t stored_until_ns_ = 0;          // Unix time
  int64_t last_batch_ns_ = 0;            // monotonic
};

}  // namespace perfd
