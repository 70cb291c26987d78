// Which CPUs a capture interrupts: those where its threads are, and no isolated one.
#pragma once

#include <optional>
#include <string>

#include "daemon/capture/cpu_sets.h"
#include "daemon/capture/options.h"

namespace perfd {

class TimerPlacement {
 public:
  // `possible` is how many CPUs the machine can have.
  TimerPlacement(const CaptureOptions& options, int possible, const CpuSet& isolated);

  // Where the scope's first processes may run. If that is only a few CPUs, they all get timers, so
  // that a thread which moves among them misses no tick.
  void Allow(CpuSet allowed);
  // `homes` are the CPUs where the scope's threads have lately been: see bpf/homes.h.
  CpuSet Choose(CpuSet homes);

  const CpuSet& spared() const { return spared_; }
  // Once, after a thread has been found on a spared CPU.
  std::optional<std::string> TakeNotice();

 private:
  const bool everywhere_;
  CpuSet spared_;
  CpuSet always_;
  CpuSet missed_;
  bool noticed_ = false;
};

}  // namespace perfd
