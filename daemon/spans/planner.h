// Decides which instructions of a file get uprobes, and what each means. Not thread-safe.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "daemon/capture/options.h"
#include "daemon/object/object_store.h"

namespace perfd {

struct ProbedFunction;

// Cookies (bpf/span_records.h) by file offset.
using ProbePlan = std::map<uint64_t, uint64_t>;

class ProbePlanner {
 public:
  // `objects` must outlive this.
  ProbePlanner(const CaptureOptions& options, ObjectStore& objects);

  // Usually empty. The reference lasts until the next call.
  const ProbePlan& PlanFor(ObjectFile& file);

  // By the numbers in cookies.
  const std::vector<std::string>& counted_functions() const { return counted_; }
  // Fails, with the remedy, if a function that was asked for has been in no file so far.
  absl::Status CheckAllFound() const;
  std::vector<std::string> TakeNotices() { return std::exchange(notices_, {}); }

 private:
  void PlanFunctions(ObjectFile& file, ProbePlan& plan);
  void PlanCount(const ProbedFunction& function, ProbePlan& plan);

  ObjectStore& objects_;
  const bool marks_;
  const size_t span_functions_;
  std::vector<std::string> names_;  // the span functions, then the counted, then any of ours
  std::set<std::string> missing_;
  std::map<uint64_t, ProbePlan> plans_;  // by the file's id
  std::vector<std::string> counted_;
  std::vector<std::string> notices_;
};

}  // namespace perfd
