#include "cli/analysis/missed_rises.h"

#include <algorithm>
#include <optional>
#include <set>
#include <span>

#include "base/units.h"

namespace perfd {
namespace {

// A smaller step may be a slow leak's, and then what runs is likely another function's churn.
constexpr int64_t kLeastRiseBytes = 2 << 20;
constexpr int64_t kLongestRiseNs = 20 * kMillisecond;

struct Rise {
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  int64_t bytes = 0;
  bool rough = false;
};

// Going backwards, the least that was unsampled since then is what lasted.
std::vector<Rise> LastingRises(const std::vector<MemoryReading>& readings, int64_t until_ns) {
  std::vector<Rise> rises;
  int64_t lasting_bytes = INT64_MAX;
  for (size_t i = readings.size(); i-- > 1;) {
    const MemoryReading& before = readings[i - 1];
    const int64_t end_ns = readings[i].time_ns;
    if (end_ns > until_ns) continue;
    lasting_bytes = std::min(lasting_bytes, readings[i].unsampled_bytes());
    const int64_t bytes = lasting_bytes - before.unsampled_bytes();
    if (bytes < kLeastRiseBytes || end_ns == before.time_ns) continue;
    rises.push_back(
        {std::max(before.time_ns, end_ns - kLongestRiseNs), end_ns, bytes, readings[i].rough});
  }
  return rises;
}

// With the probe attached, only the kernel's own filling in of pages goes unseen. Otherwise all
// that the faulting threads did may have touched them.
std::vector<const Sample*> Touchers(const Rise& rise, std::span<const Sample* const> samples,
                                    const RunningSamples& running) {
  std::set<ThreadId> threads;
  for (const Sample* sample : samples) {
    if (running.Faults(*sample)) threads.insert(sample->thread);
  }
  std::vector<const Sample*> touchers;
  std::ranges::copy_if(samples, std::back_inserter(touchers), [&](const Sample* sample) {
    return rise.rough ? threads.contains(sample->thread) : running.Populates(*sample);
  });
  return touchers;
}

// By time, so that a filter leaves only the selected samples' part of a rough rise.
void ShareOut(const Rise& rise, const std::vector<const Sample*>& touchers,
              std::vector<Holding>& holdings) {
  double all_ns = 0;
  for (const Sample* sample : touchers) all_ns += sample->weight_ns;
  all_ns = std::max<double>(all_ns, rise.rough ? rise.end_ns - rise.begin_ns : 1);
  for (const Sample* sample : touchers) {
    const auto bytes = static_cast<int64_t>(rise.bytes * (sample->weight_ns / all_ns));
    holdings.push_back({sample->thread, sample->site, rise.end_ns, bytes});
  }
}

}  // namespace

std::vector<Holding> FindMissedRises(const Profile& profile, const MemoryHistory& history,
                                     int64_t until_ns) {
  std::vector<Holding> holdings;
  if (profile.has_history()) return holdings;
  std::optional<RunningSamples> running;
  for (size_t process = 0; process < history.processes.size(); ++process) {
    for (const Rise& rise : LastingRises(history.processes[process].readings, until_ns)) {
      if (!running) running.emplace(profile, history);
      const auto samples = running->Between(process, rise.begin_ns, rise.end_ns);
      ShareOut(rise, Touchers(rise, samples, *running), holdings);
    }
  }
  return holdings;
}

}  // namespace perfd
