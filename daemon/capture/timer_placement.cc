#include "daemon/capture/timer_placement.h"

#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace perfd {
namespace {

constexpr size_t kFewCpus = 16;

}  // namespace

TimerPlacement::TimerPlacement(const CaptureOptions& options, int possible, const CpuSet& isolated)
    : everywhere_(options.all), spared_(options.isolated_cpus ? CpuSet() : isolated) {
  for (int cpu = 0; everywhere_ && cpu < possible; ++cpu) always_.insert(cpu);
  if (everywhere_) missed_ = spared_;
}

void TimerPlacement::Allow(CpuSet allowed) {
  if (!everywhere_) always_ = allowed.size() <= kFewCpus ? std::move(allowed) : CpuSet();
}

CpuSet TimerPlacement::Choose(CpuSet homes) {
  for (const int cpu : spared_) {
    if (homes.contains(cpu)) missed_.insert(cpu);
  }
  homes.insert(always_.begin(), always_.end());
  for (const int cpu : spared_) homes.erase(cpu);
  return homes;
}

std::optional<std::string> TimerPlacement::TakeNotice() {
  if (missed_.empty() || std::exchange(noticed_, true)) return std::nullopt;
  return fmt::format(
      "isolated CPUs ({}) were not interrupted, so running time there has no stacks; "
      "--isolated-cpus samples them too",
      fmt::join(missed_, ", "));
}

}  // namespace perfd
