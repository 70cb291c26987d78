#include "cli/fleet/outliers.h"

#include <algorithm>
#include <cmath>

namespace perfd {
namespace {

constexpr double kSmallestDeparture = 0.05;
constexpr double kPeerDeviations = 6;  // median absolute deviations: about 4 standard ones
constexpr double kNoiseDeviations = 4;

using Shares = std::map<std::string_view, double>;

// Of the values and as many zeros as make up `count`.
double MedianOf(std::vector<double> values, size_t count) {
  std::ranges::sort(values);
  const size_t zeros = count - values.size();
  const auto at = [&](size_t rank) { return rank < zeros ? 0 : values[rank - zeros]; };
  return (at((count - 1) / 2) + at(count / 2)) / 2;
}

double HostNs(const HostProfile& profile) {
  double total_ns = 0;
  for (const auto& [activity, ns] : profile.activity_ns) total_ns += ns;
  return std::max(total_ns, 1.0);
}

// Without the activities that most hosts lack.
Shares MedianShares(const Peers& peers) {
  std::map<std::string_view, std::vector<double>> by_activity;
  for (const auto& [host, profile] : peers) {
    const double total_ns = HostNs(profile);
    for (const auto& [activity, ns] : profile.activity_ns)
      by_activity[activity].push_back(ns / total_ns);
  }
  Shares medians;
  for (auto& [activity, shares] : by_activity) {
    if (const double median = MedianOf(std::move(shares), peers.size()); median > 0) {
      medians[activity] = median;
    }
  }
  return medians;
}

Outlier Compare(const std::string& host, const HostProfile& profile, const Shares& usual) {
  Outlier result{.host = host};
  const double total_ns = HostNs(profile);
  for (const auto& [activity, ns] : profile.activity_ns) {
    const auto found = usual.find(activity);
    const double usual_share = found != usual.end() ? found->second : 0;
    const double excess = ns / total_ns - usual_share;
    result.distance += std::max(excess, 0.0);
    if (excess > result.share - result.usual_share) {
      result.activity = activity;
      result.share = ns / total_ns;
      result.usual_share = usual_share;
    }
  }
  return result;
}

bool BeyondNoise(const Outlier& outlier, const HostProfile& profile) {
  const double variance = outlier.share * profile.period_ns / HostNs(profile);
  return outlier.share - outlier.usual_share > kNoiseDeviations * std::sqrt(variance);
}

}  // namespace

std::vector<Outlier> FindOutliers(const Peers& peers) {
  if (peers.size() < kFewestPeers) return {};
  const Shares usual = MedianShares(peers);
  std::vector<Outlier> outliers;
  std::vector<double> distances;
  for (const auto& [host, profile] : peers) {
    distances.push_back(outliers.emplace_back(Compare(host, profile, usual)).distance);
  }
  const double usual_distance = MedianOf(distances, peers.size());
  for (double& distance : distances) distance = std::abs(distance - usual_distance);
  const double margin =
      std::max(kSmallestDeparture, kPeerDeviations * MedianOf(distances, peers.size()));
  std::erase_if(outliers, [&](const Outlier& outlier) {
    return outlier.distance <= usual_distance + margin ||
           !BeyondNoise(outlier, peers.at(outlier.host));
  });
  for (Outlier& outlier : outliers) outlier.usual_distance = usual_distance;
  std::ranges::stable_sort(outliers, std::greater(), &Outlier::distance);
  return outliers;
}

}  // namespace perfd
