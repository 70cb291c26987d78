#include "cli/jobs/interference.h"

#include <algorithm>
#include <vector>

namespace perfd {
namespace {

// From the first sample to the last, since a recording starts before its command.
int64_t RecordedWallNs(const Profile& profile) {
  int64_t begin_ns = profile.end_ns;
  int64_t end_ns = profile.begin_ns;
  for (const Sample& sample : profile.samples) {
    begin_ns = std::min(begin_ns, sample.time_ns);
    end_ns = std::max(end_ns, sample.time_ns + sample.weight_ns);
  }
  return std::min(end_ns, profile.end_ns) - std::max(begin_ns, profile.begin_ns);
}

// A change in how many threads run, and how many queue for a CPU.
struct DemandStep {
  int64_t time_ns = 0;
  int running = 0;
  int queued = 0;
};

std::vector<DemandStep> DemandSteps(const Profile& profile) {
  std::vector<DemandStep> steps;
  for (const Sample& sample : profile.samples) {
    const Site& site = profile.tables()[sample.site];
    const int running = site.state == State::kRunning ? 1 : 0;
    // A throttled thread waits for its own quota, which may be how the run's size was set.
    const int queued = site.state == State::kRunnable && site.detail == StringId{} ? 1 : 0;
    if (running + queued == 0) continue;
    steps.push_back({sample.time_ns, running, queued});
    steps.push_back({sample.time_ns + sample.weight_ns, -running, -queued});
  }
  std::ranges::sort(steps, {}, &DemandStep::time_ns);
  return steps;
}

int64_t SaturatedNs(TotalNs ns) { return static_cast<int64_t>(std::min<TotalNs>(ns, INT64_MAX)); }

}  // namespace

int64_t LongestDelayNs(const JobUsage& usage, int cores) {
  const int64_t spare_ns = usage.wall_ns - usage.cpu_ns() / cores;
  return std::max<int64_t>(std::min(usage.displaced_ns, spare_ns), 0);
}

JobUsage RecordedUsage(const Profile& profile, int cores) {
  TotalNs running_ns = 0;
  TotalNs displaced_ns = 0;
  DemandStep now;
  for (const DemandStep& step : DemandSteps(profile)) {
    const TotalNs ns = TotalNs{step.time_ns} - now.time_ns;
    running_ns += ns * now.running;
    displaced_ns += ns * std::max(std::min(now.queued, cores - now.running), 0);
    now = {step.time_ns, now.running + step.running, now.queued + step.queued};
  }
  return {.wall_ns = RecordedWallNs(profile),
          .user_ns = SaturatedNs(running_ns),
          .displaced_ns = SaturatedNs(displaced_ns)};
}

}  // namespace perfd
