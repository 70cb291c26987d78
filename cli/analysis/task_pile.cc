#include "cli/analysis/task_pile.h"

#include <algorithm>

#include "base/units.h"
#include "cli/analysis/steady_growth.h"
#include "cli/analysis/time_slices.h"

namespace perfd {
namespace {

constexpr double kLeastPileStep = 6;  // tasks

}  // namespace

std::optional<TaskPile> FindPile(const Breakdown& breakdown, const TaskActivities& activities) {
  const Profile& profile = breakdown.profile();
  const Tables& tables = breakdown.tables();
  const TimeSlices slices(profile, kGrowthSlices);
  const auto slice_ns = static_cast<double>(slices.OffsetNs(1));
  if (!profile.has_instants() || profile.end_ns - profile.begin_ns < kSecond) return std::nullopt;
  std::map<TaskKind, SlicedLevels> kinds;
  for (const Sample& sample : profile.samples) {
    if (!tables.IsTask(sample.thread)) continue;
    SlicedLevels& counts = kinds[KindOf(tables, sample.thread)];
    slices.Spread(sample, [&](size_t slice, int64_t ns) { counts[slice] += ns / slice_ns; });
  }
  const auto most =
      std::ranges::max_element(kinds, {}, [](auto& it) { return SteadyStep(it.second); });
  if (most == kinds.end() || SteadyStep(most->second) < kLeastPileStep) return std::nullopt;
  const SlicedLevels& counts = most->second;
  const double step = SteadyStep(counts);
  TaskPile pile{.at_first = std::max(counts[1] - 1.5 * step, 0.0),
                .at_last = counts[kGrowthSlices - 2] + 1.5 * step,
                .per_second = step * kSecond / slice_ns};
  for (const TaskActivity& activity : activities.all) {
    if (activity.kind == most->first && activity.weight.ns > pile.activity.weight.ns)
      pile.activity = activity;
  }
  return pile;
}

}  // namespace perfd
