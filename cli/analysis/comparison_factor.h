// How much longer nearly everything took in one profile than in another.
#pragma once

#include <vector>

#include "cli/analysis/aggregate.h"

namespace perfd {

struct CommonFactor {
  double value = 1;
  double error = 0;  // a standard one
};

struct TimePair {
  Weight before;
  Weight after;
};

// A longer recording or a slower machine stretches nearly every row, and a regression only some. So
// this is the least change that three quarters of the time shares, and 1 if they share none.
CommonFactor FindCommonFactor(std::vector<TimePair> rows);

// Whether the rest have too little time to show if they share the largest row's change.
bool IsNearlyOneRow(const std::vector<TimePair>& rows);

}  // namespace perfd
