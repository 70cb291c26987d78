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
  // With Needs::causes: all that the selected threads and their wakers did, if filters left some of
  // it out of `samples`.
  std::vector<Sample> waker_samples;
  bool narrowed = false;       // filters of threads, states or stacks left something out
  bool lacks_threads = false;  // a process may have others, which filters left out
  bool of_operations = false;  // only the time inside `spans` is selected
  bool has_tasks = false;      // the selection has some, whether or not they are in the sums
  bool of_tasks = false;       // and they are
  std::vector<bool> idle;      // by thread row: whether the thread was idle throughout
  Warnings warnings;           // of the source, and of filters that matched nothing

  // Whether all the time is in `samples`, at its true instants.
  bool has_instants() const { return timed && totals.empty(); }
  bool has_only_events() const { return !timed && empty() && !events.empty(); }
  const std::vector<Sample>& every_sample() const {
    return waker_samples.empty() ? samples : waker_samples;
  }
  bool IsIdle(ThreadId thread) const { return Index(thread) < idle.size() && idle[Index(thread)]; }
};

}  // namespace perfd
