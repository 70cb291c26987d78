// Sums of the events other than time.
#pragma once

#include <string>
#include <vector>

#include "cli/analysis/aggregate.h"

namespace perfd {

// The weights are in the event's unit, so that the sums of time serve for these too.
struct EventWeights {
  EventTypeId type{};
  std::vector<Weight> sites;
  TotalNs amount = 0;
};

// In order of name.
std::vector<EventWeights> WeighEvents(const Profile& profile);

}  // namespace perfd
