// Spaces out rounds of work so that they take a given share of a CPU.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/units.h"

namespace perfd {

// A pause must not depend on the round just before it, or what is costly to read would be weighed
// more. So pauses follow the typical cost, and a burst is paid off at half the usual rate.
class Pace {
 public:
  void Spend(int64_t cost_ns) {
    const auto cost = static_cast<double>(cost_ns);
    debt_ns_ = std::clamp(debt_ns_ + cost - Charge(), 0.0, kMostDebtNs);
    typical_ns_ += (std::min(cost, 2 * typical_ns_) - typical_ns_) / kRoundsRemembered;
  }

  void Owe(int64_t cost_ns) { debt_ns_ += static_cast<double>(cost_ns); }

  int64_t PauseNs(double cores) const { return static_cast<int64_t>(Charge() / cores); }

 private:
  static constexpr double kRoundsRemembered = 16;
  static constexpr double kMostDebtNs = kSecond;

  double Charge() const {
    return typical_ns_ + std::min(debt_ns_ / (4 * kRoundsRemembered), typical_ns_);
  }

  double typical_ns_ = 50 * kMicrosecond;
  double debt_ns_ = 0;
};

}  // namespace perfd
