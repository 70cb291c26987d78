// A shallow decision tree that tells slow operations from fast ones by times.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace perfd {

using Column = std::vector<int64_t>;  // a time for each operation
using Rows = std::vector<size_t>;     // some of the operations

struct Condition {
  size_t feature = 0;
  int64_t threshold_ns = 0;
  bool above = true;
};

// The way to a leaf of slow operations.
struct Rule {
  std::vector<Condition> conditions;

  bool Holds(const std::vector<Column>& features, size_t row) const;
};

// The tree, as its slow leaves. A split always has the slower operations above it. Of features that
// separate about equally well, the earliest wins.
std::vector<Rule> LearnTree(const std::vector<Column>& features, const std::vector<bool>& slow,
                            const Rows& rows);

// How predictions compare with the truth.
struct Score {
  int64_t slow = 0;
  int64_t fast = 0;
  int64_t slow_called_slow = 0;
  int64_t fast_called_slow = 0;

  // The mean of the two classes' rates, so that guessing gets 0.5 however rare the slow ones are.
  double Accuracy() const;
  // The probability that as many guesses of "slow" would do as well: Fisher's exact test.
  double Chance() const;
};

struct Model {
  std::vector<Column> features;
  std::vector<Rule> rules;
};

// Predicts each fifth of the operations with a model that is learned from the rest.
Score CrossValidate(const std::vector<bool>& slow, const std::function<Model(const Rows&)>& learn);

}  // namespace perfd
