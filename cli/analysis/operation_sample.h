// Diagnosis learns no more from nine million operations than from fifty thousand. This counts them
// all, in one reading of the source, and picks those to keep in the next.
#pragma once

#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "cli/query/spans.h"

namespace perfd {

// All the operations of one name.
struct Population {
  int64_t operations = 0;
  int64_t slow = 0;
  double total_ns = 0;
  LatencySpread spread;
  double threshold_ns = 0;  // an operation that takes longer is slow
};

class OperationSample {
 public:
  // An operation is slow above the median plus `k` standard deviations.
  explicit OperationSample(double k) : k_(k) {}

  void Count(const Tables& tables, const Span& span);
  void FinishCounting();

  double k() const { return k_; }
  bool empty() const { return by_name_.empty(); }
  const Population& Of(const std::string& name) const { return by_name_.at(name).population; }
  // The same spans each time. Where slow ones are rare, more of them are kept.
  bool Keeps(const Tables& tables, const Span& span) const;

 private:
  struct Operations {
    std::vector<int64_t> latencies_ns;  // until counting finishes
    Population population;
  };

  double k_;
  absl::flat_hash_map<std::string, Operations> by_name_;
};

}  // namespace perfd
