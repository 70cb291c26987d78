#include "proto/event_kinds.h"

#include <vector>

#include <fmt/ranges.h>

namespace perfd {
namespace {

constexpr uint64_t LoadMisses(perf_hw_cache_id cache) {
  return cache | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
}

constexpr EventKind kEventKinds[] = {
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"cpu-clock", "task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {kCycles, "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {kInstructions, "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"L1-dcache-load-misses", "", PERF_TYPE_HW_CACHE, LoadMisses(PERF_COUNT_HW_CACHE_L1D)},
    {"LLC-load-misses", "", PERF_TYPE_HW_CACHE, LoadMisses(PERF_COUNT_HW_CACHE_LL)},
    {"dTLB-load-misses", "", PERF_TYPE_HW_CACHE, LoadMisses(PERF_COUNT_HW_CACHE_DTLB)},
};

}  // namespace

absl::StatusOr<const EventKind*> FindEventKind(std::string_view name) {
  std::vector<std::string_view> names;
  for (const EventKind& kind : kEventKinds) {
    if (name == kind.name || (name == kind.other_name && !name.empty())) return &kind;
    names.push_back(kind.name);
  }
  return absl::InvalidArgumentError(
      fmt::format("there is no event '{:.40}'; choose from {}", name, fmt::join(names, ", ")));
}

}  // namespace perfd
