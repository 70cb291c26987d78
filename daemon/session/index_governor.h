// Has debug information indexed with the CPU time that continuous capture leaves of its budget.
#pragma once

#include "daemon/object/background.h"
#include "daemon/session/budget.h"

namespace perfd {

// For the session's own thread.
class IndexGovernor {
 public:
  // `cores` is the whole budget. `background` must outlive this.
  IndexGovernor(double cores, Background& background) : cores_(cores), background_(background) {}

  // What was spent includes the indexing that has ended.
  void Tick(const Spending& spent);

 private:
  const double cores_;
  Background& background_;
  double balance_ns_ = 0;
  Pending<bool> turn_;
};

}  // namespace perfd
