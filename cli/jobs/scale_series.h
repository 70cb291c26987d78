// The two ways to get a job's runs at several sizes.
#pragma once

#include <set>

#include "cli/jobs/job_runner.h"
#include "cli/jobs/scaling.h"

namespace perfd {

struct ScalePlan {
  std::vector<std::string> arguments;  // {cores} stands for the count
  std::set<int> counts;
  int64_t repeats = 1;
  CodeOptions code;
  std::function<void(std::string_view)> say;
  std::function<void(std::string_view)> warn;
};

// Runs the command pinned to each count of cores, and takes the median of its repeats.
absl::StatusOr<ScaleSeries> RunSeries(const ScalePlan& plan, JobRunner& runner);

// From recordings labelled cores=N or nodes=N. Those with the same N are the parts of one run,
// which takes as long as the longest.
absl::StatusOr<ScaleSeries> LoadSeries(const std::vector<std::string>& paths,
                                       const CodeOptions& code,
                                       const std::function<void(std::string_view)>& warn);

}  // namespace perfd
