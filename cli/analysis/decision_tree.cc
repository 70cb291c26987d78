#include "cli/analysis/decision_tree.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

namespace perfd {
namespace {

constexpr size_t kTreeDepth = 4;
constexpr size_t kSmallestLeaf = 2;
constexpr size_t kFolds = 5;
constexpr double kEquallyWell = 1.03;  // a later feature must gain this many times as much
constexpr double kCostOfSplit = 0.04;  // the share of the slow operations that it must put right

// Gini's, times the count.
double Impurity(double slow, double count) { return 2 * slow * (count - slow) / count; }

class TreeGrower {
 public:
  TreeGrower(const std::vector<Column>& features, const std::vector<bool>& slow, const Rows& rows)
      : features_(features),
        slow_(slow),
        split_cost_(std::max(1.5, kCostOfSplit * CountSlow(rows))) {}

  // Adds the subtree's rules, and gives its errors plus the cost of its splits.
  double Grow(const Rows& rows, const Rule& path, std::vector<Rule>& rules) const {
    const double slow = CountSlow(rows);
    const double errors = std::min(slow, rows.size() - slow);
    std::optional<Condition> split;
    if (path.conditions.size() < kTreeDepth && errors > split_cost_) split = BestSplit(rows);
    if (split) {
      std::vector<Rule> below;
      double cost = split_cost_;
      for (const bool above : {true, false}) {
        Rule longer = path;
        longer.conditions.push_back({split->feature, split->threshold_ns, above});
        Rows side;
        std::ranges::copy_if(rows, std::back_inserter(side),
                             [&](size_t row) { return longer.Holds(features_, row); });
        cost += Grow(side, longer, below);
      }
      if (cost < errors) {
        rules.insert(rules.end(), below.begin(), below.end());
        return cost;
      }
    }
    if (2 * slow > rows.size()) rules.push_back(path);
    return errors;
  }

 private:
  double CountSlow(const Rows& rows) const {
    return std::ranges::count_if(rows, [&](size_t row) { return slow_[row]; });
  }

  std::optional<Condition> BestSplit(Rows rows) const {
    const double slow = CountSlow(rows);
    std::optional<Condition> best;
    double best_gain = 0;
    for (size_t feature = 0; feature < features_.size(); ++feature) {
      const Column& times = features_[feature];
      std::ranges::sort(rows, {}, [&](size_t row) { return times[row]; });
      double to_beat = best_gain * kEquallyWell;
      double slow_below = 0;
      for (size_t below = 1; below + kSmallestLeaf <= rows.size(); ++below) {
        slow_below += slow_[rows[below - 1]];
        const int64_t low_ns = times[rows[below - 1]];
        const int64_t high_ns = times[rows[below]];
        if (below < kSmallestLeaf || low_ns == high_ns) continue;
        if (slow_below / below >= slow / rows.size()) continue;
        const double gain = Impurity(slow, rows.size()) - Impurity(slow_below, below) -
                            Impurity(slow - slow_below, rows.size() - below);
        if (gain <= to_beat) continue;
        to_beat = best_gain = gain;
        best = {feature, std::midpoint(low_ns, high_ns)};
      }
    }
    return best;
  }

  const std::vector<Column>& features_;
  const std::vector<bool>& slow_;
  const double split_cost_;
};

double LogChoose(double n, double k) {
  return std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1);
}

}  // namespace

bool Rule::Holds(const std::vector<Column>& features, size_t row) const {
  return std::ranges::all_of(conditions, [&](const Condition& condition) {
    return (features[condition.feature][row] > condition.threshold_ns) == condition.above;
  });
}

std::vector<Rule> LearnTree(const std::vector<Column>& features, const std::vector<bool>& slow,
                            const Rows& rows) {
  std::vector<Rule> rules;
  TreeGrower(features, slow, rows).Grow(rows, {}, rules);
  return rules;
}

double Score::Accuracy() const {
  if (slow == 0 || fast == 0) return 0.5;
  return (1.0 * slow_called_slow / slow + 1.0 * (fast - fast_called_slow) / fast) / 2;
}

double Score::Chance() const {
  const int64_t guesses = slow_called_slow + fast_called_slow;
  double chance = 0;
  for (int64_t right = slow_called_slow; right <= std::min(slow, guesses); ++right) {
    chance += std::exp(LogChoose(slow, right) + LogChoose(fast, guesses - right) -
                       LogChoose(slow + fast, guesses));
  }
  return std::min(chance, 1.0);
}

Score CrossValidate(const std::vector<bool>& slow, const std::function<Model(const Rows&)>& learn) {
  // Each class is dealt out in turn, so that every fold has its share of the slow ones.
  std::vector<size_t> folds;
  folds.reserve(slow.size());
  Score score;
  for (const bool is_slow : slow) folds.push_back((is_slow ? score.slow++ : score.fast++) % kFolds);
  for (size_t fold = 0; fold < kFolds; ++fold) {
    Rows training;
    Rows held_out;
    for (size_t row = 0; row < slow.size(); ++row) {
      (folds[row] == fold ? held_out : training).push_back(row);
    }
    const Model model = learn(training);
    for (const size_t row : held_out) {
      const auto holds = [&](const Rule& rule) { return rule.Holds(model.features, row); };
      if (std::ranges::any_of(model.rules, holds)) {
        ++(slow[row] ? score.slow_called_slow : score.fast_called_slow);
      }
    }
  }
  return score;
}

}  // namespace perfd
