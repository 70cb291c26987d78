// The filters that choose threads: by pid, name, host, cgroup and label.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/filter/filters.h"
#include "cli/source/source.h"

namespace perfd {

// A name means itself if anything has it, and is a pattern otherwise. That is known only at the end
// of the source, so the filter guesses the first, which is usual.
class ThreadFilter {
 public:
  explicit ThreadFilter(const Filters& filters);

  bool takes_all() const { return flags_.empty(); }
  // Whether Loosen may yet return true.
  bool is_guessing() const;

  void StartSegment() { verdicts_.clear(); }
  bool Takes(const Tables& tables, ThreadId thread) {
    if (Index(thread) >= verdicts_.size()) verdicts_.resize(tables.threads.size());
    std::optional<bool>& verdict = verdicts_[Index(thread)];
    if (!verdict) verdict = Judge(tables, tables[thread]);
    return *verdict;
  }

  // After a reading: makes patterns of the names that nothing had. True if there were any.
  bool Loosen();
  // Lets the source skip what this filter would reject.
  void Narrow(ReadRequest& request) const;
  void WarnOfUnmatched(Warnings& warnings) const;

 private:
  using Test = std::function<bool(const Tables&, const Thread&)>;
  struct Value {
    std::string text;
    Test test;
    Test as_pattern;  // none once it has become `test`
    bool matched = false;
  };
  // A thread must match one value of each.
  struct Flag {
    std::string_view name;
    std::vector<Value> values;
  };

  void AddNames(std::string_view flag, const std::vector<std::string>& names,
                StringId (*name_of)(const Tables&, const Thread&));
  void AddLabels(const std::vector<std::pair<std::string, std::string>>& labels);
  void Add(std::string_view flag, Value value);
  bool Judge(const Tables& tables, const Thread& thread);

  std::vector<Flag> flags_;
  ReadRequest narrowest_;
  std::vector<std::optional<bool>> verdicts_;  // by thread row
};

}  // namespace perfd
