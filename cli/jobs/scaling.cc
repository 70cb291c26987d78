#include "cli/jobs/scaling.h"

#include <algorithm>

namespace perfd {
namespace {

// A serial fraction that is known no better than this is not stated.
constexpr double kWidestSerialBounds = 0.1;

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

// The fit is a ratio of two sums whose weights are linear in 1 / count. So it is at its extremes
// when all the runs on one side of some count were delayed in full, and the others not at all.
Scaling::Bounds<double> SerialBounds(const std::vector<Scaling::Run>& runs) {
  Scaling::Bounds<double> bounds{.least = 1, .most = 0};
  for (const Scaling::Run& split : runs) {
    for (const bool smaller_were_delayed : {false, true}) {
      std::vector<Scaling::Run> alone = runs;
      for (Scaling::Run& run : alone) {
        if ((run.count < split.count) == smaller_were_delayed) run.wall_ns -= run.delay_ns;
      }
      const double fraction = SerialFraction(alone);
      bounds = {std::min(bounds.least, fraction), std::max(bounds.most, fraction)};
    }
  }
  return bounds;
}

double TimesAsFast(int64_t smallest_run_ns, int64_t run_ns) {
  return static_cast<double>(smallest_run_ns) / std::max<int64_t>(run_ns, 1);
}

Scaling::Bounds<int> RecommendedBounds(const std::vector<Scaling::Run>& runs,
                                       double least_efficiency) {
  const Scaling::Run& first = runs.front();
  Scaling::Bounds<int> bounds{first.count, first.count};
  for (const Scaling::Run& run : runs) {
    const auto is_efficient = [&](int64_t first_ns, int64_t run_ns) {
      return TimesAsFast(first_ns, run_ns) * first.count / run.count >= least_efficiency;
    };
    if (is_efficient(first.wall_ns - first.delay_ns, run.wall_ns)) bounds.least = run.count;
    if (is_efficient(first.wall_ns, run.wall_ns - run.delay_ns)) bounds.most = run.count;
  }
  return bounds;
}

// Other work stretches every stack of the largest run, so each must lag without its part of that.
void KeepWhatDelayCannotExplain(Scaling& scaling) {
  scaling.serial_fraction = scaling.serial_bounds.least;
  scaling.recommended = scaling.recommended_bounds.most;
  const Scaling::Run& last = scaling.runs.back();
  const double own_share = 1 - Share(last.delay_ns, last.wall_ns);
  const double growth = static_cast<double>(last.count) / scaling.runs.front().count;
  std::erase_if(scaling.laggards, [&](const Laggard& laggard) {
    return laggard.state.starts_with(Name(State::kRunnable)) ||
           !Lags(laggard.before_ns, laggard.after_ns * own_share, growth);
  });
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
    const double speedup = TimesAsFast(first.wall_ns, point.wall_ns);
    const double efficiency = count == fewest ? 1 : speedup * fewest / count;
    scaling.runs.push_back({count, point.wall_ns, speedup, efficiency, point.delay_ns});
    if (efficiency >= least_efficiency) scaling.recommended = count;
  }
  scaling.serial_fraction = SerialFraction(scaling.runs);
  scaling.laggards =
      FindLaggards(MeanShares(first), MeanShares(last), static_cast<double>(most) / fewest);
  scaling.serial_bounds = SerialBounds(scaling.runs);
  scaling.recommended_bounds = RecommendedBounds(scaling.runs, least_efficiency);
  scaling.conclusive =
      scaling.recommended_bounds.least == scaling.recommended_bounds.most &&
      scaling.serial_bounds.most - scaling.serial_bounds.least <= kWidestSerialBounds;
  if (!scaling.conclusive) KeepWhatDelayCannotExplain(scaling);
  return scaling;
}

}  // namespace perfd
