#include "cli/analysis/comparison_factor.h"

#include <algorithm>
#include <cmath>

namespace perfd {
namespace {

// Rows with this much of the time, if they stood still, show that the rest really changed.
constexpr double kLeastSteadyShare = 0.25;
// Less than this is no evidence either way.
constexpr double kLeastWitnessShare = 0.1;
// A row agrees with a factor if it is within either of these.
constexpr double kAgreeingDeviations = 2;
constexpr double kAgreeingFraction = 0.1;

double FactorOf(const TimePair& row) { return Share(row.after.ns, row.before.ns); }

TotalNs SumBefore(const std::vector<TimePair>& rows) {
  TotalNs ns = 0;
  for (const TimePair& row : rows) ns += row.before.ns;
  return ns;
}

// Of all but the largest row.
TotalNs RestBefore(const std::vector<TimePair>& rows) {
  TotalNs largest_ns = 0;
  for (const TimePair& row : rows) largest_ns = std::max(largest_ns, row.before.ns);
  return SumBefore(rows) - largest_ns;
}

// The rows are in their factors' order, and there is at least one. No row outvotes all the others
// together, if they are enough to be witnesses.
double FactorAtQuantile(const std::vector<TimePair>& rows, double quantile) {
  const TotalNs most_ns = IsNearlyOneRow(rows) ? SumBefore(rows) : RestBefore(rows);
  const auto votes = [&](const TimePair& row) { return std::min(row.before.ns, most_ns); };
  TotalNs whole_ns = 0;
  for (const TimePair& row : rows) whole_ns += votes(row);
  TotalNs passed_ns = 0;
  for (const TimePair& row : rows) {
    passed_ns += votes(row);
    if (Share(passed_ns, whole_ns) >= quantile) return FactorOf(row);
  }
  return FactorOf(rows.back());
}

// Of the row's time after, less `factor` times its time before.
double DeviationNs(const TimePair& row, double factor) {
  return std::sqrt(row.after.variance + factor * factor * row.before.variance);
}

bool AgreesWithFactor(const TimePair& row, double factor) {
  const double expected_ns = factor * static_cast<double>(row.before.ns);
  return std::abs(static_cast<double>(row.after.ns) - expected_ns) <=
         std::max(kAgreeingDeviations * DeviationNs(row, factor), kAgreeingFraction * expected_ns);
}

}  // namespace

bool IsNearlyOneRow(const std::vector<TimePair>& rows) {
  return Share(RestBefore(rows), SumBefore(rows)) < kLeastWitnessShare;
}

CommonFactor FindCommonFactor(std::vector<TimePair> rows) {
  std::erase_if(rows, [](const TimePair& row) { return row.before.ns == 0 || row.after.ns == 0; });
  if (rows.empty()) return {};
  std::ranges::sort(rows, {}, FactorOf);
  const double rough = std::clamp(1.0, FactorAtQuantile(rows, kLeastSteadyShare),
                                  FactorAtQuantile(rows, 1 - kLeastSteadyShare));
  // One row's factor is noisy, so all that agree with it are summed.
  TimePair sum;
  for (const TimePair& row : rows) {
    if (!AgreesWithFactor(row, rough)) continue;
    sum.before += row.before;
    sum.after += row.after;
  }
  if (sum.before.ns == 0) return {};
  const double value = FactorOf(sum);
  return {value, DeviationNs(sum, value) / static_cast<double>(sum.before.ns)};
}

}  // namespace perfd
