// The thread that names, weighs, encodes and delivers batches. Naming can take seconds and a sink
// can block, and neither must hold up the draining of the rings.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "daemon/batch/batcher.h"
#include "daemon/session/cost.h"
#include "daemon/session/governor.h"
#include "daemon/session/session.h"

namespace perfd {

// A raw batch, and the circumstances of its window.
struct ClosedWindow {
  RawBatch raw;
  int64_t begin_ns = 0;  // monotonic
  int64_t end_ns = 0;
  Governor::Stretch stretch;
  int64_t probe_cost_ns = 0;  // on all the CPUs
  bool last = false;
};

class Publisher {
 public:
  // `background` and `cost` must outlive this.
  Publisher(Background& background, Origin origin, BatchSink sink, CostTotals& cost);
  ~Publisher() { Finish().IgnoreError(); }

  bool busy() const;
  void AwaitIdle();
  // Waits until the one before is out.
  void Publish(ClosedWindow closed);
  // Waits until all are out, and gives the first failure.
  absl::Status Finish();

  // The sink wants no more, or a batch could not be made.
  bool stopped() const { return stopped_; }
  Session::Stats stats() const;

 private:
  void Run();
  absl::Status Deliver(ClosedWindow closed, ThreadCost& thread_cost);
  void Count(const Batch& batch);

  CostTotals& cost_;
  BatchSink sink_;
  Batcher batcher_;
  std::atomic<bool> stopped_ = false;
  absl::Status failure_;
  int64_t reported_daemon_ns_ = 0;

  mutable std::mutex mutex_;  // guards the rest
  std::condition_variable changed_;
  std::optional<ClosedWindow> next_;
  bool busy_ = false;
  bool finishing_ = false;
  Session::Stats stats_;

  std::thread thread_;
};

}  // namespace perfd
