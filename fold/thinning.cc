#include "fold/thinning.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>

#include "proto/totals.h"

namespace perfd {
namespace {

// A total's place in the order of thinning.
struct ThinningKey {
  uint64_t group = 0;    // rows are shared out among groups
  uint64_t stratum = 0;  // time stays within a stratum
  StackId stack{};
  uint32_t row = 0;
  double weight_ns = 0;
};
using ThinningKeys = std::span<const ThinningKey>;

std::vector<ThinningKey> SortedKeys(const Tables& tables, const std::vector<Total>& totals) {
  std::vector<ThinningKey> keys;
  keys.reserve(totals.size());
  for (const Total& total : totals) {
    const Site& site = tables[total.site];
    const StringId program = tables[tables[total.thread].process].name;
    keys.push_back({Index(program) << 1 | (site.state == State::kRunning ? 1 : 0),
                    Index(total.thread) << 32 | Index(site.state) << 16 | Index(site.reason) << 8 |
                        Index(site.waits_for),
                    site.stack, static_cast<uint32_t>(keys.size()),
                    static_cast<double>(total.weight_ns)});
  }
  std::ranges::sort(keys, [](const ThinningKey& a, const ThinningKey& b) {
    return std::tie(a.group, a.stratum, a.stack, a.row) <
           std::tie(b.group, b.stratum, b.stack, b.row);
  });
  return keys;
}

std::vector<ThinningKeys> RunsOf(ThinningKeys keys, uint64_t ThinningKey::*field) {
  std::vector<ThinningKeys> runs;
  for (size_t start = 0, end = 0; start < keys.size(); start = end) {
    while (end < keys.size() && keys[end].*field == keys[start].*field) ++end;
    runs.push_back(keys.subspan(start, end - start));
  }
  return runs;
}

// The most rows that a group may keep, when small groups leave what they do not need to the others.
size_t RowsPerGroup(std::vector<ThinningKeys> groups, size_t count) {
  std::ranges::sort(groups, {}, [](ThinningKeys group) { return group.size(); });
  for (size_t i = 0; i < groups.size(); ++i) {
    const size_t share = count / (groups.size() - i);
    if (groups[i].size() > share) return std::max<size_t>(share, 1);
    count -= groups[i].size();
  }
  return SIZE_MAX;
}

// The weight from which a row is heavy. A lighter one is drawn with a chance of its weight over it.
double HeavyWeightNs(ThinningKeys group, size_t count) {
  if (group.size() <= count) return 0;
  std::vector<double> weights_ns;
  weights_ns.reserve(group.size());
  for (const ThinningKey& key : group) weights_ns.push_back(key.weight_ns);
  std::ranges::sort(weights_ns);
  const size_t least_light = group.size() - count + 1;
  double light_ns = 0;
  double heavy_ns = 0;
  for (size_t light = 1; light <= weights_ns.size(); ++light) {
    if (light > least_light && weights_ns[light - 1] >= heavy_ns) break;
    light_ns += weights_ns[light - 1];
    if (light >= least_light) heavy_ns = light_ns / (light - least_light + 1);
  }
  return heavy_ns;
}

// What the first `part` of `parts` equal parts add up to.
template <class Number>
Number FirstParts(Number whole, int64_t part, int64_t parts) {
  return whole / parts * part + std::min<Number>(whole % parts, part);
}

// The row, standing for the parts from `first` up to `end` of the sum.
Total Drawn(const Total& row, const Total& sum, int64_t first, int64_t end, int64_t parts) {
  const auto share = [&](auto whole) {
    return FirstParts(whole, end, parts) - FirstParts(whole, first, parts);
  };
  Total drawn{row.thread, row.site, share(sum.weight_ns), share(sum.samples), sum.longest_ns};
  const auto own_ns = static_cast<double>(row.weight_ns);
  const auto ns = static_cast<double>(drawn.weight_ns);
  // Horvitz and Thompson's estimate, for a row that had a chance of own_ns / ns.
  drawn.variance = row.variance * ns / own_ns + ns * std::max(ns - own_ns, 0.0);
  drawn.squares = sum.squares * (end - first) / parts;
  return drawn;
}

// Systematic sampling: evenly spaced points along the rows' weights, from a random start.
void DrawLightRows(const std::vector<const Total*>& light, double heavy_ns, std::mt19937_64& random,
                   std::vector<Total>& kept) {
  Total sum;
  for (const Total* row : light) Accumulate(sum, *row);
  const auto sum_ns = static_cast<double>(sum.weight_ns);
  const int64_t draws = std::max<int64_t>(std::llround(sum_ns / heavy_ns), 1);
  if (draws >= std::ssize(light)) {
    for (const Total* row : light) kept.push_back(*row);
    return;
  }
  const double start = std::uniform_real_distribution<double>()(random);
  TotalNs passed_ns = 0;
  int64_t drawn = 0;
  for (const Total* row : light) {
    passed_ns += row->weight_ns;
    const double points = static_cast<double>(passed_ns) / sum_ns * draws + start;
    const int64_t due = std::min(static_cast<int64_t>(points), draws);
    if (due > drawn) kept.push_back(Drawn(*row, sum, std::exchange(drawn, due), due, draws));
  }
}

}  // namespace

bool ThinTotals(const Tables& tables, size_t count, std::mt19937_64& random,
                std::vector<Total>& totals) {
  std::erase_if(totals, [](const Total& total) { return total.weight_ns == 0; });
  if (totals.size() <= count) return false;
  const std::vector<ThinningKey> keys = SortedKeys(tables, totals);
  const std::vector<ThinningKeys> groups = RunsOf(keys, &ThinningKey::group);
  const size_t rows_per_group = RowsPerGroup(groups, count);
  std::vector<Total> kept;
  kept.reserve(count);
  std::vector<const Total*> light;
  for (const ThinningKeys group : groups) {
    const double heavy_ns = HeavyWeightNs(group, rows_per_group);
    for (const ThinningKeys stratum : RunsOf(group, &ThinningKey::stratum)) {
      light.clear();
      for (const ThinningKey& key : stratum) {
        if (key.weight_ns >= heavy_ns) {
          kept.push_back(totals[key.row]);
        } else {
          light.push_back(&totals[key.row]);
        }
      }
      if (!light.empty()) DrawLightRows(light, heavy_ns, random, kept);
    }
  }
  const bool thinned = kept.size() < totals.size();
  totals = std::move(kept);
  return thinned;
}

}  // namespace perfd
