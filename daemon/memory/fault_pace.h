// Keeps the sampling of page faults within a share of the CPU. Most of its cost is the hook's,
// which no rate of sampling changes, so the hook is detached for part of the time. That blurs the
// answer, and so a burst is allowed first.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace perfd {

class FaultPace {
 public:
  FaultPace(double cores, int64_t burst_ns)
      : cores_(cores), burst_ns_(burst_ns), balance_ns_(burst_ns) {}

  // Of the time until the next tick.
  struct Turn {
    bool samples = true;
    int64_t scale = 1;  // how many turns it stands for
    int64_t cycle_ns = 0;
    bool operator==(const Turn&) const = default;
  };

  Turn Tick(int64_t elapsed_ns, int64_t cost_ns) {
    balance_ns_ = std::min(balance_ns_ + ShareOf(elapsed_ns) - cost_ns, burst_ns_);
    if (turns_missed_ > 0) missed_ns_ += elapsed_ns;
    if (balance_ns_ < 0) {
      ++turns_missed_;
      return {.samples = false};
    }
    return {true, std::exchange(turns_missed_, 0) + 1, std::exchange(missed_ns_, 0)};
  }

  int64_t ShareOf(int64_t elapsed_ns) const { return static_cast<int64_t>(cores_ * elapsed_ns); }

 private:
  double cores_;
  int64_t burst_ns_;
  int64_t balance_ns_;
  int64_t turns_missed_ = 0;
  int64_t missed_ns_ = 0;
};

}  // namespace perfd
