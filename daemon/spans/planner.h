// Decides which instructions of a file get uprobes, and what each means. Not thread-safe.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "daemon/capture/options.h"
#include "daemon/object/background.h"

namespace perfd {

struct ProbedFunction;

// Cookies (bpf/span_records.h) by file offset.
using ProbePlan = std::map<uint64_t, uint64_t>;

class ProbePlanner {
 public:
  // `background` must outlive this.
  ProbePlanner(const CaptureOptions& options, Background& background);

  // Usually empty, and so while the file is stalled. The reference lasts until the next call.
  const ProbePlan& PlanFor(ObjectFile& file);

  // By the numbers in cookies.
  const std::vector<std::string>& counted_functions() const { return counted_; }
  // Fails, with the remedy, if a function that was asked for has been in no file so far.
  absl::Status CheckAllFound() const;
  std::vector<std::string> TakeNotices() { return std::exchange(notices_, {}); }

 private:
  // These two are false if the file has stalled.
  bool PlanFunctions(ObjectFile& file, ProbePlan& plan);
  bool PlanMarks(ObjectFile& file, ProbePlan& plan);
  void PlanCount(const ProbedFunction& function, ProbePlan& plan);

  Background& background_;
  const bool marks_;
  const size_t span_functions_;
  std::vector<std::string> names_;  // the span functions, then the counted, then any of ours
  std::set<std::string> missing_;
  std::map<uint64_t, ProbePlan> plans_;  // by the file's id
  const ProbePlan no_plan_;
  std::vector<std::string> counted_;
  std::vector<std::string> notices_;
};

}  // namespace perfd
