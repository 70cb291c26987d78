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
  return {.thread = sample.thread,
          .site = sample.site,
          .weight_ns = sample.weight_ns,
          .samples = 1,
          .longest_ns = sample.weight_ns,
          .variance = IsEstimate(tables[sample.site]) ? ns * ns : 0,
          .squares = ns * ns};
}

// Counts stop growing at a size that no real one reaches, and that the stream can hold.
inline void AddCount(int64_t& sum, int64_t more) {
  constexpr int64_t kLargestCount = (int64_t{1} << 62) - 1;
  sum += std::min(more, kLargestCount - sum);
}

inline void Accumulate(Total& sum, const Total& more) {
  sum.weight_ns += more.weight_ns;
  AddCount(sum.samples, more.samples);
  sum.longest_ns = std::max(sum.longest_ns, more.longest_ns);
  sum.variance += more.variance;
  sum.squares += more.squares;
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
