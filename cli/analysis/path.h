// The critical path: what set the elapsed time of something that has an end.
#pragma once

#include <vector>

#include "cli/analysis/charge.h"
#include "cli/filter/time_window.h"

namespace perfd {

// A run of a command, or an operation.
struct TimedJob {
  LaneId lane{};  // that ended it
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
};

// The runs of the command, in order. None if the profile is of something that outlived it.
std::vector<TimedJob> FindJobs(const Schedule& schedule);
TimedJob JobOf(const Schedule& schedule, const Span& span);

// A stretch that the path spends on one thread.
struct PathStep {
  ThreadId thread{};
  TimeWindow window;
};

struct Path {
  Charges charges;  // which sum to elapsed_ns
  TotalNs elapsed_ns = 0;
  std::vector<PathStep> steps;  // of each job, the latest first
  std::vector<CpuWait> cpu_waits;
  // The longest wait on it that a timer ended, which may be all that fixed the job's length.
  Charge longest_timeout;
  TimeWindow longest_timeout_window;
};

// Walks back from each job's end.
Path FollowPath(const Schedule& schedule, std::span<const TimedJob> jobs);

}  // namespace perfd
