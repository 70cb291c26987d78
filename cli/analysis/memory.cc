#include "cli/analysis/memory.h"

#include <algorithm>
#include <functional>
#include <map>
#include <span>

#include "cli/query/stack_matcher.h"

namespace perfd {
namespace {

using SamplePointers = std::vector<const Sample*>;

// By process row: a number that its rows before and after an exec share.
std::vector<size_t> NumberProcesses(const Tables& tables) {
  std::map<std::tuple<StringId, int32_t, int64_t>, size_t> known;
  std::vector<size_t> numbers;
  numbers.reserve(tables.processes.size());
  for (const Process& process : tables.processes) {
    numbers.push_back(known.try_emplace({process.host, process.pid, process.start_ns}, known.size())
                          .first->second);
  }
  return numbers;
}

std::vector<bool> FaultingStacks(const Tables& tables) {
  const auto faults = [&](FrameId id) {
    const std::string& function = tables[tables[id].function];
    return tables[id].kind == FrameKind::kKernel &&
           (function == "handle_mm_fault" || function == "asm_exc_page_fault");
  };
  std::vector<bool> stacks;
  MarkStacksContaining(tables, faults, stacks);
  return stacks;
}

void ChargeGrowth(const Tables& tables, const std::vector<bool>& faulting,
                  const std::vector<MemoryLevel>& levels, SamplePointers running,
                  std::vector<int64_t>& grown_bytes) {
  const auto time_of = [](const Sample* sample) { return sample->time_ns; };
  const auto faults = [&](const Sample* sample) {
    return faulting[Index(tables[sample->site].stack)];
  };
  std::ranges::stable_sort(running, {}, time_of);
  for (size_t i = 1; i < levels.size(); ++i) {
    const int64_t rise_bytes = levels[i].rss_bytes - levels[i - 1].rss_bytes;
    if (rise_bytes <= 0) continue;
    SamplePointers between(std::ranges::upper_bound(running, levels[i - 1].time_ns, {}, time_of),
                           std::ranges::upper_bound(running, levels[i].time_ns, {}, time_of));
    if (std::ranges::any_of(between, faults)) std::erase_if(between, std::not_fn(faults));
    for (const Sample* sample : between) {
      grown_bytes[Index(sample->site)] += rise_bytes / std::ssize(between);
    }
  }
}

}  // namespace

MemoryHistory TraceMemory(const Profile& profile) {
  const Tables& tables = profile.tables();
  const std::vector<size_t> numbers = NumberProcesses(tables);
  MemoryHistory history{.processes = std::vector<ProcessMemory>(numbers.size()),
                        .grown_bytes = std::vector<int64_t>(tables.sites.size())};
  std::vector<MemoryReading> readings = profile.memory;
  std::ranges::stable_sort(readings, {}, &MemoryReading::time_ns);
  int64_t total_bytes = 0;
  for (const MemoryReading& reading : readings) {
    // No machine has more, and a sum of these cannot overflow.
    const int64_t rss_bytes = std::clamp<int64_t>(reading.rss_bytes, 0, int64_t{1} << 44);
    ProcessMemory& process = history.processes[numbers[Index(reading.process)]];
    total_bytes += rss_bytes - (process.levels.empty() ? 0 : process.levels.back().rss_bytes);
    process.process = reading.process;
    process.levels.push_back({reading.time_ns, rss_bytes});
    process.peak_bytes = std::max(process.peak_bytes, rss_bytes);
    history.total.push_back({reading.time_ns, total_bytes});
  }

  std::vector<SamplePointers> running(numbers.size());
  for (const Sample& sample : profile.samples) {
    if (tables[sample.site].state != State::kRunning) continue;
    running[numbers[Index(tables[sample.thread].process)]].push_back(&sample);
  }
  const std::vector<bool> faulting = FaultingStacks(tables);
  for (size_t i = 0; i < running.size(); ++i) {
    ChargeGrowth(tables, faulting, history.processes[i].levels, std::move(running[i]),
                 history.grown_bytes);
  }
  std::erase_if(history.processes, [](const auto& process) { return process.levels.empty(); });
  std::ranges::stable_sort(history.processes, std::greater(), &ProcessMemory::peak_bytes);
  return history;
}

}  // namespace perfd
