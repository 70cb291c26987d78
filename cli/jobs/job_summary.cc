#include "cli/jobs/job_summary.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/views/terminal.h"

namespace perfd {
namespace {

constexpr int64_t kShortestTimedNs = 100 * kMillisecond;
constexpr double kNoticeableShare = 0.1;
// The CPUs' busy time is counted in ticks of up to 10 ms.
constexpr int64_t kLeastDisplacedNs = 30 * kMillisecond;
constexpr double kMemoryHeadroom = 1.2;
constexpr double kCoreToSpare = 0.2;

}  // namespace

JobSummary::JobSummary(std::vector<JobUsage> usages, int allowed_cores)
    : runs(std::move(usages)), cores(allowed_cores) {
  for (const UsageField& field : kUsageFields) {
    for (const JobUsage& run : runs) mean.*field.member += run.*field.member;
    mean.*field.member /= std::ssize(runs);
  }
}

double JobSummary::Deviation(int64_t JobUsage::*field) const {
  double squares = 0;
  for (const JobUsage& run : runs) squares += std::pow(run.*field - mean.*field, 2);
  return runs.size() < 2 ? 0 : std::sqrt(squares / (runs.size() - 1));
}

double JobSummary::cores_used() const { return Share(mean.cpu_ns(), mean.wall_ns); }

int JobSummary::SuggestedCores() const {
  const double wanted = Share(mean.cpu_ns() + mean.displaced_ns, mean.wall_ns);
  return std::clamp(static_cast<int>(std::ceil(wanted - kCoreToSpare)), 1, cores);
}

// A job that outgrows its memory is killed, so this goes by the worst run.
int64_t JobSummary::SuggestedMemoryBytes() const {
  const int64_t peak_bytes = std::ranges::max(runs, {}, &JobUsage::peak_rss_bytes).peak_rss_bytes;
  const double wanted_bytes = std::max<int64_t>(peak_bytes, 1) * kMemoryHeadroom;
  const int64_t step_bytes = wanted_bytes > 4e9 ? 1 << 30 : 64 << 20;
  return std::ceil(wanted_bytes / step_bytes) * step_bytes;
}

bool JobSummary::IsShortOfCores() const {
  return SuggestedCores() == cores && mean.runnable_ns - mean.displaced_ns > mean.wall_ns / 2;
}

std::vector<std::string> JobSummary::Warnings() const {
  std::vector<std::string> warnings;
  if (mean.wall_ns < kShortestTimedNs) {
    warnings.push_back(fmt::format(
        "a run of {} is too short to time: starting a process is much of it; give it more work",
        FormatDuration(mean.wall_ns)));
  }
  const double displaced = Share(mean.displaced_ns, mean.displaced_ns + mean.cpu_ns());
  if (displaced > kNoticeableShare && mean.displaced_ns > kLeastDisplacedNs &&
      Share(mean.displaced_ns, mean.wall_ns) > kNoticeableShare / 2) {
    warnings.push_back(fmt::format(
        "other work took {} of the CPU time that the job wanted, so its wall time is too long; "
        "run it on idle CPUs",
        Percent(displaced)));
  }
  return warnings;
}

}  // namespace perfd
