#include "cli/analysis/memory.h"

#include <algorithm>
#include <functional>
#include <map>
#include <span>

#include "cli/query/stack_matcher.h"

namespace perfd {
namespace {

using SamplePointers = std::vector<const Sample*>;

auto LifeOf(const Process& process) {
  return std::tuple(process.host, process.pid, process.start_ns);
}

MemoryReading Consistent(MemoryReading reading) {
  reading.rss_bytes = std::min(reading.rss_bytes, kMostBytes);
  reading.file_bytes = std::min(reading.file_bytes, reading.rss_bytes);
  reading.sampled_bytes = std::min(reading.sampled_bytes, reading.own_bytes());
  const int64_t left_bytes = reading.own_bytes() - reading.sampled_bytes;
  reading.earlier_bytes = std::min(reading.earlier_bytes, left_bytes);
  reading.inherited_bytes = std::min(reading.inherited_bytes, left_bytes - reading.earlier_bytes);
  return reading;
}

void ChargeGrowth(const Tables& tables, const std::vector<bool>& faulting,
                  const std::vector<MemoryReading>& levels, SamplePointers running,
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

MemoryHistory TraceMemory(const Profile& profile) {
  const Tables& tables = profile.tables();
  std::vector<MemoryReading> readings = profile.memory;
  std::ranges::stable_sort(readings, {}, &MemoryReading::time_ns);
  MemoryHistory history;
  std::map<decltype(LifeOf({})), size_t> places;
  int64_t total_bytes = 0;
  for (MemoryReading& reading : readings) {
    reading = Consistent(reading);
    const auto [place, is_new] = places.try_emplace(LifeOf(tables[reading.process]), places.size());
    ProcessMemory& process =
        is_new ? history.processes.emplace_back() : history.processes[place->second];
    total_bytes += reading.rss_bytes - (is_new ? 0 : process.readings.back().rss_bytes);
    process.process = reading.process;
    process.readings.push_back(reading);
    process.peak_bytes = std::max(process.peak_bytes, reading.rss_bytes);
    history.total.push_back({reading.time_ns, total_bytes});
  }
  std::ranges::stable_sort(history.processes, std::greater(), &ProcessMemory::peak_bytes);
  for (size_t place = 0; place < history.processes.size(); ++place) {
    places[LifeOf(tables[history.processes[place].process])] = place;
  }
  for (const Process& process : tables.processes) {
    const auto found = places.find(LifeOf(process));
    history.of_row.push_back(found == places.end() ? places.size() : found->second);
  }
  return history;
}

std::vector<int64_t> GrownBytes(const Profile& profile, const MemoryHistory& history) {
  const Tables& tables = profile.tables();
  std::vector<SamplePointers> running(history.processes.size() + 1);
  for (const Sample& sample : profile.samples) {
    if (tables[sample.site].state != State::kRunning) continue;
    running[history.of_row[Index(tables[sample.thread].process)]].push_back(&sample);
  }
  const std::vector<bool> faulting = FaultingStacks(tables);
  std::vector<int64_t> grown_bytes(tables.sites.size());
  for (size_t i = 0; i < history.processes.size(); ++i) {
    ChargeGrowth(tables, faulting, history.processes[i].readings, std::move(running[i]),
                 grown_bytes);
  }
  return grown_bytes;
}

}  // namespace perfd
