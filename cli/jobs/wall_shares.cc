#include "cli/jobs/wall_shares.h"

#include <algorithm>
#include <array>

#include "base/units.h"
#include "cli/analysis/activity.h"
#include "cli/analysis/time_slices.h"
#include "cli/views/call_path.h"

namespace perfd {
namespace {

constexpr size_t kKeyFrames = 16;

enum Claim { kRan, kWaitedOutside, kWaitedWithin, kWaitedIdly, kClaims };

Claim ClaimOf(const Profile& profile, const Sample& sample) {
  const Site& site = profile.tables()[sample.site];
  if (site.state == State::kRunning) return kRan;
  if (profile.IsIdle(sample.thread) || site.reason == Reason::kChild) return kWaitedIdly;
  const bool within =
      site.reason == Reason::kLock || site.reason == Reason::kPipe || site.reason == Reason::kPoll;
  return within ? kWaitedWithin : kWaitedOutside;
}

std::vector<Weight> WallTimeBySite(const Profile& profile) {
  constexpr int64_t kPeriodsInSlice = 4;
  constexpr int64_t kMostSlices = 2000;
  const int64_t shortest_ns =
      std::max(kPeriodsInSlice * profile.quality.longest_period_ns, kMillisecond);
  const TimeSlices slices(
      profile,
      std::clamp<int64_t>((profile.end_ns - profile.begin_ns) / shortest_ns, 1, kMostSlices));

  std::vector<std::array<double, kClaims>> claims(slices.size());
  for (const Sample& sample : profile.samples) {
    const Claim claim = ClaimOf(profile, sample);
    slices.Spread(sample, [&](size_t slice, int64_t ns) { claims[slice][claim] += ns; });
  }
  // Each claim becomes the fraction of it that is met.
  for (auto& in_slice : claims) {
    double left_ns = slices.OffsetNs(1);
    for (double& claim : in_slice) {
      const double met_ns = std::min(claim, left_ns);
      left_ns -= met_ns;
      claim = met_ns == 0 ? 0 : met_ns / claim;
    }
  }
  std::vector<Weight> sites(profile.tables().sites.size());
  for (const Sample& sample : profile.samples) {
    const Claim claim = ClaimOf(profile, sample);
    slices.Spread(sample, [&](size_t slice, int64_t ns) {
      sites[Index(sample.site)].ns += claims[slice][claim] * ns;
    });
  }
  return sites;
}

}  // namespace

WallShares ShareWallTime(const Report& report) {
  const Tables& tables = report.tables();
  std::vector<SiteWeight> sites = SitesWithWeight(WallTimeBySite(report.profile()));
  std::ranges::sort(sites, std::greater(), [](const SiteWeight& site) { return site.weight.ns; });
  WallShares shares;
  for (const auto& [id, weight] : sites) {
    const StackId place = report.PlaceOf(tables[id].stack);
    WallKey key = CallPath(tables, place, kKeyFrames);
    key.insert(key.begin(), StateLabel(tables, tables[id]));
    WallShare& share = shares[key];
    if (share.ns == 0) share.location = LocationLabel(tables, tables[tables[place].frame]);
    share.ns += static_cast<int64_t>(weight.ns);
  }
  return shares;
}

}  // namespace perfd
