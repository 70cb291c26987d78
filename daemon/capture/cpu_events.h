// One cpu-clock event on each online CPU. Its ring carries the kernel's reports of forks, execs and
// mappings, and on the CPUs that are timed it runs the timer's probe. An event for each task would
// instead add about 480 ns to every context switch.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "base/owner.h"
#include "base/status.h"
#include "daemon/capture/cpu_sets.h"
#include "daemon/process/events.h"

namespace perfd {

// Another thread may call the Set functions while one is in Read.
class CpuEvents {
 public:
  // A ring that is filling wakes `epoll_fd`. Both descriptors must outlive this.
  CpuEvents(int program_fd, int epoll_fd, int64_t period_ns);

  // Opens an event on each online CPU that lacks a working one. Taking a CPU offline ends its
  // event for good, so call this now and then.
  absl::Status Refresh();

  // The others are not interrupted.
  void SetTimed(CpuSet timed);
  // The period under way is discarded, so change these rarely.
  void SetPeriod(int64_t period_ns);
  // Paused timers take no samples, but the kernel's reports go on.
  void SetPaused(bool paused);
  // Stops both, and keeps the period under way.
  void SetEnabled(bool enabled);

  // All the events up to now, in order of time.
  std::vector<ProcessEvent> Read();

 private:
  struct Cpu {
    bool IsWorking();

    UniqueFd event;
    UniqueMapping ring;
    int64_t period_ns = 0;
    uint64_t enabled_ns = 0;  // when last refreshed
  };

  absl::Status OpenOn(int cpu);
  int64_t PeriodNsOn(int cpu) const;
  void ApplyPeriods();
  void Drain(Cpu& cpu);

  const int program_fd_;
  const int epoll_fd_;
  const size_t ring_bytes_;
  std::map<int, Cpu> cpus_;
  std::vector<ProcessEvent> unread_;
  bool refreshed_ = false;

  std::mutex periods_mutex_;  // guards the rest, and each CPU's period
  int64_t period_ns_;
  CpuSet timed_;
  bool paused_ = false;
};

// The highest rate that the kernel allows a timer.
int32_t MaxSampleRateHz();

}  // namespace perfd
