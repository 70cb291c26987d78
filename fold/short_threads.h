// A build machine starts millions of threads a week. Past a limit they are summed by name.
#pragma once

#include <vector>

#include "fold/sums.h"

namespace perfd {

// Keeps the `count` threads that have the most time, and all that lived through half of the sums'
// length. Moves the totals and ledgers of the others to rows without a tid, and also without a pid
// if no thread of their process is kept. Several totals or ledgers may then share a row.
//
// Returns the tids and pids that were given up.
std::vector<int32_t> MergeShortThreads(Sums& sums, size_t count);

}  // namespace perfd
