#include "cli/jobs/cpus.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <map>
#include <sstream>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

namespace perfd {
namespace {

// As many CPUs as the kernel can be built for.
using CpuMask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;

}  // namespace

absl::StatusOr<std::vector<int>> AllowedCpus() {
  CpuMask mask{};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) {
    return ErrnoError("cannot read which CPUs are allowed");
  }
  std::map<std::string, int> threads_of_core;
  std::multimap<int, int> by_rank;
  for (size_t cpu = 0; cpu < mask.size() * CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET_S(cpu, sizeof(mask), mask.data())) continue;
    const std::string core =
        ReadFile(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu))
            .value_or("");
    by_rank.emplace(threads_of_core[core]++, cpu);
  }
  std::vector<int> cpus;
  cpus.reserve(by_rank.size());
  for (const auto& [rank, cpu] : by_rank) cpus.push_back(cpu);
  return cpus;
}

absl::Status PinTo(std::span<const int> cpus) {
  CpuMask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof(mask), mask.data());
  if (sched_setaffinity(0, sizeof(mask), mask.data()) == 0) return absl::OkStatus();
  return ErrnoError("cannot pin the command to its CPUs");
}

absl::StatusOr<CpuTimes> ReadCpuTimes(std::span<const int> cpus) {
  enum Column { kUser, kNice, kSystem, kIdle, kIoWait, kIrq, kSoftIrq, kSteal, kColumns };
  PERFD_ASSIGN(const std::string text, ReadFile("/proc/stat"));
  const int64_t tick_ns = kSecond / sysconf(_SC_CLK_TCK);
  CpuTimes times;
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.starts_with("cpu") || line.starts_with("cpu ")) continue;
    std::istringstream fields{std::string(line.substr(3))};
    int cpu = 0;
    std::array<int64_t, kColumns> ticks{};
    fields >> cpu;
    for (int64_t& count : ticks) fields >> count;
    if (std::ranges::find(cpus, cpu) == cpus.end()) continue;
    times.busy_ns += (ticks[kUser] + ticks[kNice] + ticks[kSystem]) * tick_ns;
    times.stolen_ns += ticks[kSteal] * tick_ns;
  }
  return times;
}

}  // namespace perfd
