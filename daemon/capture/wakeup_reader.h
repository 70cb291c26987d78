// Reads the probes' log of wake-ups (bpf/wakeup_log.h). Not thread-safe.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bpf/records.h"

namespace perfd {

// The entries of one window of time.
struct LoggedWakeups {
  std::vector<std::vector<perfd_wakeup>> by_cpu;
  bool whole = false;  // otherwise there are none, since a part would mislead
};

class WakeupReader {
 public:
  // Past this many in one window, its log is given up. They take 32 MB.
  static constexpr size_t kMostEntries = 1'000'000;

  // Both must outlive this. `circles` is of equal parts, one for each meter, or empty for no log.
  WakeupReader(std::span<const perfd_meter> meters, std::span<const perfd_wakeup> circles);

  // Call it before any CPU's circle can have filled.
  void Read();
  // All since the last call.
  LoggedWakeups Take();

 private:
  void Restart();

  std::span<const perfd_meter> meters_;
  std::span<const perfd_wakeup> circles_;
  std::vector<uint32_t> read_;  // by CPU, as perfd_meter::logged counts
  LoggedWakeups log_;
  size_t entries_ = 0;
};

}  // namespace perfd
