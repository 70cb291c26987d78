// Samples as totals, and how far sampling may have put them out.
#pragma once

#include <algorithm>

#include "proto/tables.h"

namespace perfd {

// Measured waits, and time that no sample fell in, have no sampling error.
inline bool IsEstimate(const Site& site) {
  return !site.exact && site.cut != Cut::kUnsampled && site.state != State::kLost;
}

inline Total TotalOf(const Tables& tables, const Sample& sample) {
  const double ns = sample.weight_ns;
  return {sample.thread,    sample.site,
          sample.weight_ns, 1,
          sample.weight_ns, IsEstimate(tables[sample.site]) ? ns * ns : 0};
}

// For a source that gives only the sum of samples, each of which weighed about one period. With no
// period, nothing is known of the error.
inline Total TotalOfPeriods(const Tables& tables, ThreadId thread, SiteId site, TotalNs weight_ns,
                            int64_t period_ns) {
  const auto ns = static_cast<double>(weight_ns);
  return {thread, site, weight_ns,
          1,      0,    IsEstimate(tables[site]) ? ns * std::min<double>(ns, period_ns) : 0};
}

}  // namespace perfd
