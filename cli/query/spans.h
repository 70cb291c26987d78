// Which time belongs to a span: that of the threads that began and ended it, or of the whole
// process tree for a run of a command.
#pragma once

#include <map>
#include <vector>

#include "cli/filter/time_window.h"
#include "fold/identities.h"

namespace perfd {

inline int64_t LatencyNs(const Span& span) { return span.end_ns - span.begin_ns; }

// Leaves the weight at or below 0 if the sample is outside.
Sample Clipped(Sample sample, TimeWindow window);

// A measured wait is cut to the window. An estimate stands for an instant, so it is wholly inside
// or outside. The weight is at or below 0 if nothing is inside.
Sample PartWithin(const Tables& tables, Sample sample, TimeWindow window);

struct LatencySpread {
  double median_ns = 0;
  double deviation_ns = 0;

  // The latency above which an operation is slow.
  double ThresholdNs(double k = 1) const { return median_ns + k * deviation_ns; }
};
// Reorders the latencies.
LatencySpread SpreadOf(std::vector<int64_t>& latencies_ns);
inline double SlowThresholdNs(std::vector<int64_t> latencies_ns, double k = 1) {
  return SpreadOf(latencies_ns).ThresholdNs(k);
}

// The tables must outlive it, and must not grow.
class SpanThreads {
 public:
  SpanThreads(const Tables& tables, const std::vector<Span>& spans);

  size_t IdentityOf(ThreadId thread) { return identities_(thread); }
  // Identities, in order.
  std::vector<size_t> Of(const Span& span);

 private:
  using ProcessKey = std::pair<StringId, int32_t>;  // host and pid

  ProcessKey KeyOf(ThreadId thread) const;

  const Tables& tables_;
  ThreadIdentities identities_;
  std::map<ProcessKey, std::vector<size_t>> run_threads_;
};

}  // namespace perfd
