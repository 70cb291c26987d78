// Keeps the sampling of page faults within a share of the CPU. Most of its cost is the hook's,
// which no rate of sampling changes, so the hook is detached for part of the time. That blurs the
// answer, and so there is a reserve for when it matters most: while a process's peak is rising.
#pragma once

#include <cstdint>

namespace perfd {

class FaultPace {
 public:
  FaultPace(double cores, int64_t reserve_ns);

  // Of the time until the next tick.
  struct Turn {
    bool samples = true;
    int64_t scale = 1;  // how many turns it stands for
    int64_t cycle_ns = 0;
    bool operator==(const Turn&) const = default;
  };

  // Since the last tick, sampling has cost so much, and peaks have risen by so much.
  Turn Tick(int64_t elapsed_ns, int64_t cost_ns, int64_t risen_bytes);

  int64_t ShareOf(int64_t elapsed_ns) const { return static_cast<int64_t>(cores_ * elapsed_ns); }

 private:
  void NoteRise(int64_t elapsed_ns, int64_t risen_bytes);

  const double cores_;
  const int64_t most_reserve_ns_;
  int64_t reserve_ns_;
  int64_t balance_ns_;
  int64_t recent_rise_bytes_ = 0;
  bool rising_ = false;
  bool from_reserve_ = false;
  int64_t turns_missed_ = 0;
  int64_t missed_ns_ = 0;
};

}  // namespace perfd
