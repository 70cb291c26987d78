#include "cli/query/service.h"

namespace perfd {

std::string_view ServiceOf(const Tables& tables, const Process& process) {
  constexpr std::string_view kSuffix = ".service";
  constexpr int32_t kKernelThreadsParent = 2;
  for (const auto& [key, value] : process.labels) {
    if (tables[key] == kServiceLabel) return tables[value];
  }
  const std::string_view unit = tables[process.unit];
  if (unit.ends_with(kSuffix)) return unit.substr(0, unit.size() - kSuffix.size());
  const bool of_kernel =
      process.executable == StringId{} &&
      (process.pid == kKernelThreadsParent || process.parent_pid == kKernelThreadsParent);
  if (of_kernel) return "kernel";
  return process.name == StringId{} ? "unknown" : std::string_view(tables[process.name]);
}

}  // namespace perfd
