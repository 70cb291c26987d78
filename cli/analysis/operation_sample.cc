#include "cli/analysis/operation_sample.h"

#include <algorithm>
#include <numeric>

namespace perfd {
namespace {

constexpr double kKeptOperations = 50'000;  // of one name
constexpr double kLeastKeptSlow = 2'000;

// Evenly spread over [0, 1), and the same in every run. The mixing is SplitMix64's.
double DrawFor(const Span& span) {
  auto bits = static_cast<uint64_t>(span.begin_ns);
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return static_cast<double>((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

}  // namespace

void OperationSample::Count(const Tables& tables, const Span& span) {
  by_name_[tables[span.name]].latencies_ns.push_back(LatencyNs(span));
}

void OperationSample::FinishCounting() {
  for (auto& [name, operations] : by_name_) {
    std::vector<int64_t> latencies_ns = std::exchange(operations.latencies_ns, {});
    const LatencySpread spread = SpreadOf(latencies_ns);
    const double threshold_ns = spread.ThresholdNs(k_);
    operations.population = {
        std::ssize(latencies_ns),
        std::ranges::count_if(latencies_ns, [&](int64_t ns) { return ns > threshold_ns; }),
        std::accumulate(latencies_ns.begin(), latencies_ns.end(), 0.0), spread, threshold_ns};
  }
}

bool OperationSample::Keeps(const Tables& tables, const Span& span) const {
  const auto found = by_name_.find(tables[span.name]);
  if (found == by_name_.end()) return false;
  const Population& all = found->second.population;
  double chance = kKeptOperations / all.operations;
  if (LatencyNs(span) > all.threshold_ns) {
    chance = std::max(chance, kLeastKeptSlow / std::max<int64_t>(all.slow, 1));
  }
  return DrawFor(span) < chance;
}

}  // namespace perfd
