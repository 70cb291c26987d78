// One cpu-clock event on each online CPU. It runs the timer's probe, and its ring carries the
// kernel's reports of forks, execs and mappings. An event for each task would instead add about
// 480 ns to every context switch. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/owner.h"
#include "base/status.h"
#include "daemon/process/events.h"

namespace perfd {

class CpuEvents {
 public:
  // A ring that is filling wakes `epoll_fd`. Both descriptors must outlive this.
  CpuEvents(int program_fd, int epoll_fd, int64_t period_ns)
      : program_fd_(program_fd), epoll_fd_(epoll_fd), period_ns_(period_ns) {}

  // Opens an event on each online CPU that lacks a working one. Taking a CPU offline ends its
  // event for good, so call this now and then.
  absl::Status Refresh();

  // The period under way is discarded, so change these rarely. Another thread may be in Read.
  void SetPeriod(int64_t period_ns);
  // Paused timers take no samples, but the kernel's reports go on.
  void SetPaused(bool paused);

  // All the events up to now, in order of time.
  std::vector<ProcessEvent> Read();

 private:
  struct Cpu {
    UniqueFd event;
    UniqueMapping ring;
    uint64_t enabled_ns = 0;  // when last refreshed
  };

  absl::Status OpenOn(int cpu);
  int64_t CurrentPeriodNs() const;
  void ApplyPeriod() const;
  void Drain(Cpu& cpu);

  int program_fd_;
  int epoll_fd_;
  int64_t period_ns_;
  std::map<int, Cpu> cpus_;
  std::vector<ProcessEvent> unread_;
  bool refreshed_ = false;
  bool paused_ = false;
};

int OnlineCpus();

// The highest rate that the kernel allows a timer.
int32_t MaxSampleRateHz();

}  // namespace perfd
