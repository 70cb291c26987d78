// Which samples belong to each span: those of the threads that began and ended it, or of the whole
// process tree for a run of a command.
#pragma once

#include <map>
#include <vector>

#include "cli/filter/time_window.h"
#include "cli/profile/profile.h"
#include "cli/profile/threads.h"

namespace perfd {

inline int64_t LatencyNs(const Span& span) { return span.end_ns - span.begin_ns; }

// The value that this fraction of the others are below; 0 if there are none.
int64_t Quantile(std::vector<int64_t> values, double fraction);

std::map<StringId, std::vector<Span>> SpansByName(const std::vector<Span>& spans);

// Leaves the weight at or below 0 if the sample is outside.
Sample Clipped(Sample sample, TimeWindow window);

// A measured wait is cut to the window. An estimate stands for an instant, so it is wholly inside
// or outside. The weight is at or below 0 if nothing is inside.
Sample PartWithin(const Tables& tables, Sample sample, TimeWindow window);

// The profile must outlive it, and its samples must not change.
class OperationIndex {
 public:
  struct Piece {
    size_t sample = 0;  // its index in the profile
    int64_t ns = 0;
  };

  explicit OperationIndex(const Profile& profile);

  size_t IdentityOf(ThreadId thread) { return identities_(thread); }
  // Identities, in order.
  std::vector<size_t> ThreadsOf(const Span& span);
  std::vector<Piece> PiecesOf(const Span& span);

 private:
  using ProcessKey = std::pair<StringId, int32_t>;  // host and pid
  struct Entry {
    size_t sample = 0;
    int64_t reach_ns = 0;  // the latest end of this sample and those before it
  };

  ProcessKey KeyOf(ThreadId thread) const;
  void FindThreadsOfRuns();

  const Profile& profile_;
  ThreadIdentities identities_;
  std::vector<std::vector<Entry>> timelines_;  // by identity
  std::map<ProcessKey, std::vector<size_t>> run_threads_;
};

}  // namespace perfd
