// The thread that empties the kernel's rings into a Collector. It unwinds each stack where it lies
// in the ring, so the target's bytes are copied nowhere else.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>

#include "daemon/capture/cpu_events.h"
#include "daemon/capture/probes.h"
#include "daemon/collect/collector.h"
#include "daemon/session/cost.h"

namespace perfd {

// Its methods are for one other thread to call.
class Drainer {
 public:
  // Starts the timers. Everything passed by reference must outlive this.
  static absl::StatusOr<std::unique_ptr<Drainer>> Start(const CaptureOptions& options,
                                                        const std::string& host, int64_t period_ns,
                                                        Probes& probes, ObjectStore& objects,
                                                        CostTotals& cost);
  ~Drainer();

  // Each of these first empties the rings, on the calling thread.
  void Drain();
  void SetTimerPeriod(int64_t period_ns);
  // After a sweep that began at `sweep_ns`.
  Harvest Take(int64_t sweep_ns, const std::vector<CountedCalls>& counts);

  void WatchCode(Collector::CodeWatcher watcher);
  absl::Status RefreshCpus();
  bool harvest_is_large() const { return large_; }

 private:
  Drainer(const CaptureOptions& options, const std::string& host, int64_t period_ns, Probes& probes,
          ObjectStore& objects, CostTotals& cost, Ring ring, UniqueFd epoll);
  void Run(int timeout_ms);
  void DrainLocked(bool wait_for_writers);

  ObjectStore& objects_;
  CostTotals& cost_;
  UniqueFd epoll_;
  UniqueFd stop_;
  std::atomic<bool> large_ = false;

  std::mutex mutex_;  // guards the next three
  Ring ring_;
  CpuEvents cpus_;
  Collector collector_;

  std::thread thread_;
};

}  // namespace perfd
