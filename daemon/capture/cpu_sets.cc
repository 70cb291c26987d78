#include "daemon/capture/cpu_sets.h"

#include <sched.h>
#include <unistd.h>

#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "base/file.h"

namespace perfd {
namespace {

constexpr int kMostCpus = 8192;  // the kernel's own limit

}  // namespace

CpuSet ParseCpuList(std::string_view text) {
  CpuSet cpus;
  for (const std::string& range :
       std::vector<std::string>(absl::StrSplit(std::string(text), ','))) {
    const std::vector<std::string> ends = absl::StrSplit(range, '-');
    int first = 0;
    int last = 0;
    // An empty list is a blank line, or "(null)".
    if (!absl::SimpleAtoi(ends.front(), &first) || !absl::SimpleAtoi(ends.back(), &last)) continue;
    for (int cpu = first; cpu <= last && cpu < kMostCpus; ++cpu) cpus.insert(cpu);
  }
  return cpus;
}

int OnlineCpus() { return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)); }

CpuSet IsolatedCpus() {
  CpuSet cpus;
  for (const char* path : {"/sys/devices/system/cpu/isolated", "/sys/devices/system/cpu/nohz_full",
                           "/sys/fs/cgroup/cpuset.cpus.isolated"}) {
    cpus.merge(ParseCpuList(ReadFile(path).value_or("")));
  }
  return cpus;
}

CpuSet AllowedCpus(int32_t pid) {
  std::vector<cpu_set_t> mask(kMostCpus / CPU_SETSIZE);
  const size_t bytes = mask.size() * sizeof(cpu_set_t);
  CpuSet cpus;
  if (sched_getaffinity(pid, bytes, mask.data()) != 0) return cpus;
  const size_t count = CPU_COUNT_S(bytes, mask.data());
  for (int cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, bytes, mask.data())) cpus.insert(cpu);
  }
  return cpus;
}

}  // namespace perfd
