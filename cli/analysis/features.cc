#include "cli/analysis/features.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace perfd {
namespace {

constexpr double kLeastShare = 0.08;  // of the excess, for a function to matter
// Of a function's excess, what must be left once its notable callees have taken theirs.
constexpr double kLeastOwnExcess = 0.3;
// Of a helper's usual time, what must be for callers that it is not slow for.
constexpr double kLeastUnaffectedTime = 0.3;
// A callee that has this much of a caller's excess explains it alone.
constexpr double kSoleCauseShare = 0.7;
// A caller computes if this much of its excess is on a CPU, or waiting for one.
constexpr double kComputingShare = 0.7;
// Of one operation, in typical slow ones: a warm-up must not drown them.
constexpr double kMostWeight = 2;
constexpr double kTogether = 0.4;  // the correlation of two parts that are slow for one reason

int64_t SpentNs(const Operation& operation) {
  int64_t total_ns = 0;
  for (const Spent& spent : operation) total_ns += spent.ns;
  return total_ns;
}

// Means over the operations.
struct MeanTime {
  double fast_ns = 0;
  double excess_ns = 0;  // of the slow over the fast

  void Add(const MeanTime& more) {
    fast_ns += more.fast_ns;
    excess_ns += more.excess_ns;
  }
};

// Between the part, and the rest of the whole.
double CorrelationWithRest(const Column& part, const Column& whole, const Rows& rows) {
  double mean_part = 0;
  double mean_rest = 0;
  for (const size_t row : rows) {
    mean_part += 1.0 * part[row] / rows.size();
    mean_rest += 1.0 * (whole[row] - part[row]) / rows.size();
  }
  double both = 0;
  double part_squares = 0;
  double rest_squares = 0;
  for (const size_t row : rows) {
    const double x = part[row] - mean_part;
    const double y = whole[row] - part[row] - mean_rest;
    both += x * y;
    part_squares += x * x;
    rest_squares += y * y;
  }
  return both == 0 ? 0 : both / std::sqrt(part_squares * rest_squares);
}

class FeatureChooser {
 public:
  FeatureChooser(const std::vector<Operation>& operations, const CallPaths& paths,
                 const std::vector<bool>& slow, const Rows& rows)
      : operations_(operations), paths_(paths), nodes_(paths.nodes()), rows_(rows) {
    const double slow_count = std::ranges::count_if(rows, [&](size_t row) { return slow[row]; });
    Column slow_ns;
    for (const size_t row : rows) {
      if (slow[row]) slow_ns.push_back(SpentNs(operations[row]));
    }
    const double most_ns = kMostWeight * Quantile(std::move(slow_ns), 0.5);
    for (const size_t row : rows) {
      double weight = slow[row] ? 1 / slow_count : -1 / (rows.size() - slow_count);
      const int64_t total_ns = SpentNs(operations[row]);
      if (slow[row] && total_ns > most_ns) weight *= most_ns / total_ns;
      for (const Spent& spent : operations[row]) {
        self_[spent.path].Add({slow[row] ? 0 : -weight * spent.ns, weight * spent.ns});
        if (spent.resource == Resource::kCpu || spent.resource == Resource::kRunQueue) {
          computing_ns_[spent.path] += weight * spent.ns;
        }
      }
    }
    total_ = self_;
    for (size_t path = nodes_.size() - 1; path > 0; --path) {
      total_[nodes_[path].caller].Add(total_[path]);
      computing_ns_[nodes_[path].caller] += computing_ns_[path];
      Function& function = functions_[nodes_[path].function];
      function.time.Add(total_[path]);
      function.computing_ns += computing_ns_[path];
      function.paths.push_back(path);
    }
  }

  std::vector<uint32_t> Choose() const {
    std::set<uint32_t> notable;
    for (const auto& [key, function] : functions_) {
      if (Matters(function.time) && !IsHelper(function) && !IsFragment(key)) notable.insert(key);
    }
    // Each path's excess goes to the deepest of those on it.
    std::vector<uint32_t> deepest(nodes_.size());
    std::map<uint32_t, MeanTime> left;
    for (size_t path = 1; path < nodes_.size(); ++path) {
      deepest[path] = notable.contains(nodes_[path].function) ? path : deepest[nodes_[path].caller];
      if (deepest[path] != 0) left[nodes_[deepest[path]].function].Add(self_[path]);
    }
    std::vector<uint32_t> features;
    for (const auto& [key, time] : left) {
      if (Matters(time) && time.excess_ns >= kLeastOwnExcess * functions_.at(key).time.excess_ns) {
        features.push_back(key);
      }
    }
    std::ranges::sort(features, std::greater(),
                      [&](uint32_t key) { return MainPath(functions_.at(key)); });
    return features;
  }

 private:
  struct Function {
    MeanTime time;
    double computing_ns = 0;  // of its excess
    std::vector<uint32_t> paths;
  };

  bool Matters(const MeanTime& time) const {
    return time.excess_ns > 0 && time.excess_ns >= kLeastShare * total_[0].excess_ns;
  }

  uint32_t MainPath(const Function& function) const {
    return std::ranges::max(function.paths, {}, [&](uint32_t at) { return total_[at].excess_ns; });
  }

  // It is slow for some callers, and busy but little slower for others. So those callers say more.
  bool IsHelper(const Function& function) const {
    MeanTime affected;
    for (const uint32_t path : function.paths) {
      const MeanTime& time = total_[path];
      if (Matters(time) && time.excess_ns > time.fast_ns / 2) affected.Add(time);
    }
    const double unaffected_ns = function.time.fast_ns - affected.fast_ns;
    return affected.excess_ns >= function.time.excess_ns / 2 &&
           unaffected_ns >= kLeastUnaffectedTime * function.time.fast_ns &&
           unaffected_ns >= kLeastShare * total_[0].fast_ns && unaffected_ns > 0;
  }

  // It is one of several steps of a caller's computation, which grow together. So that caller is
  // the cause, unlike one whose callees are slow at different times.
  bool IsFragment(uint32_t key) const {
    const Function& part = functions_.at(key);
    for (uint32_t path = nodes_[MainPath(part)].caller; path != 0; path = nodes_[path].caller) {
      const Function& whole = functions_.at(nodes_[path].function);
      if (part.time.excess_ns >= kSoleCauseShare * whole.time.excess_ns) continue;
      return whole.computing_ns >= kComputingShare * whole.time.excess_ns &&
             CorrelationWithRest(TimeIn(operations_, paths_, key),
                                 TimeIn(operations_, paths_, nodes_[path].function),
                                 rows_) > kTogether;
    }
    return false;
  }

  const std::vector<Operation>& operations_;
  const CallPaths& paths_;
  const std::vector<CallPaths::Node>& nodes_;
  const Rows& rows_;
  // By path.
  std::vector<MeanTime> self_ = std::vector<MeanTime>(nodes_.size());
  std::vector<MeanTime> total_;
  std::vector<double> computing_ns_ = std::vector<double>(nodes_.size());
  std::map<uint32_t, Function> functions_;
};

}  // namespace

std::vector<uint32_t> ChooseFeatures(const std::vector<Operation>& operations,
                                     const CallPaths& paths, const std::vector<bool>& slow,
                                     const Rows& rows) {
  return FeatureChooser(operations, paths, slow, rows).Choose();
}

}  // namespace perfd
