#include "cli/jobs/scaling.h"

#include <algorithm>

namespace perfd {
namespace {

// Fits time = serial + parallel / count by least squares.
double SerialFraction(const std::vector<Scaling::Run>& runs) {
  double mean_x = 0;
  double mean_ns = 0;
  for (const Scaling::Run& run : runs) {
    mean_x += 1.0 / run.count / runs.size();
    mean_ns += static_cast<double>(run.wall_ns) / runs.size();
  }
  double covariance = 0;
  double variance = 0;
  for (const Scaling::Run& run : runs) {
    const double x = 1.0 / run.count - mean_x;
    covariance += x * (run.wall_ns - mean_ns);
    variance += x * x;
  }
  const double parallel_ns = covariance / variance;
  const double serial_ns = mean_ns - parallel_ns * mean_x;
  return parallel_ns <= 0 ? 1 : std::max(serial_ns / (serial_ns + parallel_ns), 0.0);
}

WallShares MeanShares(const ScalePoint& point) {
  WallShares shares = point.shares;
  for (auto& [key, share] : shares) share.ns /= point.profiles;
  return shares;
}

}  // namespace

void ScalePoint::Add(const WallShares& more) {
  ++profiles;
  for (const auto& [key, share] : more) {
    const auto [known, is_new] = shares.try_emplace(key, share);
    if (!is_new) known->second.ns += share.ns;
  }
}

Scaling AnalyseScaling(const ScaleSeries& series, double least_efficiency) {
  const auto& [fewest, first] = *series.points.begin();
  const auto& [most, last] = *series.points.rbegin();
  Scaling scaling{.unit = series.unit, .least_efficiency = least_efficiency};
  for (const auto& [count, point] : series.points) {
    const double speedup = static_cast<double>(first.wall_ns) / std::max<int64_t>(point.wall_ns, 1);
    const double efficiency = count == fewest ? 1 : speedup * fewest / count;
    scaling.runs.push_back({count, point.wall_ns, speedup, efficiency});
    if (efficiency >= least_efficiency) scaling.recommended = count;
  }
  scaling.serial_fraction = SerialFraction(scaling.runs);
  scaling.laggards =
      FindLaggards(MeanShares(first), MeanShares(last), static_cast<double>(most) / fewest);
  return scaling;
}

}  // namespace perfd
