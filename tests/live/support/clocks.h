// Compares a recording with the clocks that its workload printed.
#pragma once

#include "tests/live/support/recording.h"

namespace perfd::test {

// Record() turns the budget off, unless it is given one.
std::vector<std::string> DefaultBudget();

// Each function's share of their sum is near what the workload measured: by default, 3 points.
void ExpectShares(const Recording& recording, const std::vector<std::string>& functions,
                  double tolerance = 0.03);

// The threads for which the workload printed "PREFIX:TID VALUE".
std::map<int32_t, int64_t> ByThread(const Recording& recording, const std::string& prefix);

// Within 1%, for the two threads that printed "elapsed".
void ExpectWeightsSumToElapsedTime(const Recording& recording);

}  // namespace perfd::test
