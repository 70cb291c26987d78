#include "cli/jobs/laggards.h"

#include <algorithm>
#include <span>

namespace perfd {
namespace {

constexpr double kLeastLaggardShare = 0.03;
constexpr size_t kStateAndFunction = 2;

struct Change {
  const WallKey* key = nullptr;
  int64_t before_ns = 0;
  WallShare after;
};
// In their keys' order. All have the same start.
using Changes = std::span<const Change>;

Laggard SumOf(Changes changes) {
  const Change& most =
      *std::ranges::max_element(changes, {}, [](const Change& change) { return change.after.ns; });
  Laggard sum{most.key->front(), {most.key->begin() + 1, most.key->end()}, most.after.location};
  for (const Change& change : changes) {
    sum.before_ns += change.before_ns;
    sum.after_ns += change.after.ns;
  }
  return sum;
}

// Into runs whose keys agree in their first `length` names.
std::vector<Changes> SplitChanges(Changes changes, size_t length) {
  const auto start = [&](const Change& change) {
    return std::span(*change.key).first(std::min(length, change.key->size()));
  };
  std::vector<Changes> groups;
  while (!changes.empty()) {
    const auto end = std::ranges::find_if(changes, [&](const Change& change) {
      return !std::ranges::equal(start(change), start(changes.front()));
    });
    groups.emplace_back(changes.begin(), end);
    changes = {end, changes.end()};
  }
  return groups;
}

class LaggardSearch {
 public:
  LaggardSearch(double growth, int64_t wall_ns)
      : growth_(growth), least_ns_(kLeastLaggardShare * wall_ns) {}

  double ExcessNs(const Laggard& sum) const { return sum.after_ns - sum.before_ns / growth_; }

  // True unless a sizeable part of the group shrinks.
  bool Visit(Changes group, size_t length, std::vector<Laggard>& found) const {
    Laggard sum = SumOf(group);
    if (sum.after_ns < least_ns_) return sum.before_ns < least_ns_ * growth_;
    const size_t known = found.size();
    bool all_lag = true;
    const std::vector<Changes> parts = SplitChanges(group, length + 1);
    if (group.size() > 1 && AreComparable(parts, sum)) {
      for (const Changes part : parts) all_lag &= Visit(part, length + 1, found);
    }
    if (!all_lag || !Lags(sum.before_ns, sum.after_ns, growth_) || ExcessNs(sum) <= least_ns_) {
      return false;
    }
    // Lag that is scattered among small callers is told as one.
    int64_t found_ns = 0;
    for (const Laggard& part : std::span(found).subspan(known)) found_ns += part.after_ns;
    if (found_ns > sum.after_ns / 5 * 4) return true;
    found.resize(known);
    found.push_back(std::move(sum));
    return true;
  }

 private:
  // Worker threads reach shared code by callers that a run on one core never had.
  static bool AreComparable(const std::vector<Changes>& parts, const Laggard& whole) {
    int64_t new_ns = 0;
    for (const Changes part : parts) {
      if (const Laggard sum = SumOf(part); sum.before_ns == 0) new_ns += sum.after_ns;
    }
    return new_ns < whole.after_ns / 5;
  }

  double growth_;
  double least_ns_;
};

}  // namespace

bool Lags(double before_ns, double after_ns, double growth) {
  return after_ns > (before_ns + before_ns / growth) / 2;
}

std::vector<Laggard> FindLaggards(const WallShares& before, const WallShares& after,
                                  double growth) {
  std::map<WallKey, Change> by_key;
  int64_t wall_ns = 0;
  for (const auto& [key, share] : before) by_key[key].before_ns = share.ns;
  for (const auto& [key, share] : after) {
    by_key[key].after = share;
    wall_ns += share.ns;
  }
  std::vector<Change> changes;
  changes.reserve(by_key.size());
  for (const auto& [key, change] : by_key)
    changes.push_back({&key, change.before_ns, change.after});

  const LaggardSearch search(growth, wall_ns);
  std::vector<Laggard> found;
  for (const Changes group : SplitChanges(changes, kStateAndFunction)) {
    search.Visit(group, kStateAndFunction, found);
  }
  std::ranges::stable_sort(found, std::greater(),
                           [&](const Laggard& sum) { return search.ExcessNs(sum); });
  return found;
}

}  // namespace perfd
