// The result of a query. Views, formats and analyses all start here, and none changes it, so any
// number of threads may read one at once.
#pragma once

#include <vector>

#include "cli/source/source.h"
#include "fold/sums.h"

namespace perfd {

// A total that is longer than this becomes several samples.
inline constexpr TotalNs kLongestSampleNs = TotalNs{1} << 61;

struct Profile : Sums {
  // All that the wakers did, if filters left some of it out of `samples`.
  std::vector<Sample> waker_samples;
  std::vector<bool> idle;  // by thread row: whether the thread was idle throughout
  Warnings warnings;       // of the source, and of filters that matched nothing

  // Whether all the time is in `samples`, at its true instants.
  bool has_instants() const { return timed && totals.empty(); }
  bool IsIdle(ThreadId thread) const { return Index(thread) < idle.size() && idle[Index(thread)]; }
};

}  // namespace perfd
