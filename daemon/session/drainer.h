// The thread that empties the kernel's rings into a Collector. It never waits for a file, a helper
// or a target. A stack is unwound where it lies in the ring, unless it must wait in the Backlog.
#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <mutex>
#include <thread>

#include "daemon/capture/cpu_events.h"
#include "daemon/capture/probes.h"
#include "daemon/capture/timer_placement.h"
#include "daemon/collect/backlog.h"
#include "daemon/memory/fault_pace.h"
#include "daemon/memory/page_tracker.h"
#include "daemon/session/cost.h"

namespace perfd {

// Its methods are for one other thread to call.
class Drainer {
 public:
  // Starts the timers. Everything passed by reference must outlive this.
  static absl::StatusOr<std::unique_ptr<Drainer>> Start(const CaptureOptions& options,
                                                        const std::string& host, int64_t period_ns,
                                                        Probes& probes, Background& background,
                                                        CostTotals& cost);
  ~Drainer();

  // Each of these first empties the rings, on the calling thread.
  //
  // Returns once the backlog has room for more. If it must wait for that, it pauses the timers.
  void MakeRoom();
  void SetTimerPeriod(int64_t period_ns);
  void SetFaultTurn(FaultPace::Turn turn);
  // Is ready once all the records so far have been used.
  std::future<void> CaughtUp();
  // All the records so far, after a sweep that began at `sweep_ns`. None is read after the `last`.
  std::future<RawBatch> EndBatch(int64_t sweep_ns, std::vector<CountedCalls> counts, bool last);

  int64_t TakeRisenBytes() { return pages_.TakeRisenBytes(); }
  void PauseTimers(bool paused) { cpus_.SetPaused(paused); }
  void WatchCode(Collector::CodeWatcher watcher);
  void WatchPrograms(Collector::ProgramWatcher watcher);
  absl::Status RefreshCpus();
  const CpuSet& spared_cpus() const { return placement_.spared(); }
  // Neither samples nor reads while `meanwhile` runs.
  void Suspend(const std::function<void()>& meanwhile);
  bool batch_is_large() const { return large_; }

 private:
  Drainer(const CaptureOptions& options, const std::string& host, int64_t period_ns, Probes& probes,
          Background& background, CostTotals& cost, Rings rings, UniqueFd epoll);
  std::unique_lock<std::mutex> Lock();
  void Run(int timeout_ms);
  void EmptyRings(bool wait_for_writers);
  void Then(Backlog::Step step);

  const Probes& probes_;
  const std::vector<int32_t> root_pids_;
  CostTotals& cost_;
  const int job_ended_fd_;
  UniqueFd epoll_;
  UniqueFd wake_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> large_ = false;

  std::mutex next_in_line_;  // held while waiting for `mutex_`, so that the two threads take turns
  std::mutex mutex_;         // guards the next seven, but for the timers' periods
  Rings rings_;
  TimerPlacement placement_;
  CpuEvents cpus_;
  PageTracker pages_;
  Collector collector_;
  Backlog backlog_;
  bool ended_ = false;

  std::thread thread_;
};

}  // namespace perfd
