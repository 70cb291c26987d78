#include "cli/analysis/task_pile.h"

#include <algorithm>

#include "base/units.h"
#include "cli/analysis/time_slices.h"

namespace perfd {
namespace {

// The first and last slices are not judged, since a program starts and stops in those.
constexpr size_t kPileSlices = 8;
constexpr double kLeastPileGrowth = 30;
constexpr double kLeastStepOfMean = 0.2;

using PileCounts = std::array<double, kPileSlices>;

double GrowthOf(const PileCounts& counts) {
  const double growth = counts[kPileSlices - 2] - counts[1];
  const double least_step = kLeastStepOfMean * growth / (kPileSlices - 3);
  for (size_t slice = 2; slice < kPileSlices - 1; ++slice) {
    if (counts[slice] - counts[slice - 1] < least_step) return 0;
  }
  return growth;
}

}  // namespace

std::optional<TaskPile> FindPile(const Breakdown& breakdown, const TaskActivities& activities) {
  const Profile& profile = breakdown.profile();
  const Tables& tables = breakdown.tables();
  const TimeSlices slices(profile, kPileSlices);
  const auto slice_ns = static_cast<double>(slices.OffsetNs(1));
  if (!profile.has_instants() || profile.end_ns - profile.begin_ns < kSecond) return std::nullopt;
  std::map<TaskKind, PileCounts> kinds;
  for (const Sample& sample : profile.samples) {
    if (!tables.IsTask(sample.thread)) continue;
    PileCounts& counts = kinds[KindOf(tables, sample.thread)];
    slices.Spread(sample, [&](size_t slice, int64_t ns) { counts[slice] += ns / slice_ns; });
  }
  const auto most =
      std::ranges::max_element(kinds, {}, [](auto& it) { return GrowthOf(it.second); });
  if (most == kinds.end() || GrowthOf(most->second) < kLeastPileGrowth) return std::nullopt;
  const PileCounts& counts = most->second;
  const double step = GrowthOf(counts) / (kPileSlices - 3);
  TaskPile pile{.at_first = std::max(counts[1] - 1.5 * step, 0.0),
                .at_last = counts[kPileSlices - 2] + 1.5 * step,
                .per_second = step * kSecond / slice_ns};
  for (const TaskActivity& activity : activities.all) {
    if (activity.kind == most->first && activity.weight.ns > pile.activity.weight.ns)
      pile.activity = activity;
  }
  return pile;
}

}  // namespace perfd
