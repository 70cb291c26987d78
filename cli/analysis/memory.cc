#include "cli/analysis/memory.h"

#include <algorithm>
#include <functional>
#include <map>

#include "cli/query/stack_matcher.h"

namespace perfd {
namespace {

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

int64_t SampleTime(const Sample* sample) { return sample->time_ns; }

}  // namespace

RunningSamples::RunningSamples(const Profile& profile, const MemoryHistory& history)
    : tables_(profile.tables()), by_process_(history.processes.size() + 1) {
  for (const Sample& sample : profile.samples) {
    if (tables_[sample.site].state != State::kRunning) continue;
    by_process_[history.of_row[Index(tables_[sample.thread].process)]].push_back(&sample);
  }
  for (auto& samples : by_process_) std::ranges::stable_sort(samples, {}, SampleTime);
  const auto is_kernels = [&](const std::vector<std::string_view>& functions) {
    return [this, functions](FrameId id) {
      return tables_[id].kind == FrameKind::kKernel &&
             std::ranges::count(functions, tables_[tables_[id].function]) != 0;
    };
  };
  MarkStacksContaining(tables_, is_kernels({"asm_exc_page_fault", "do_mem_abort"}), trapped_);
  MarkStacksContaining(tables_, is_kernels({"handle_mm_fault"}), mapping_);
}

std::span<const Sample* const> RunningSamples::Between(size_t process, int64_t after_ns,
                                                       int64_t until_ns) const {
  const std::vector<const Sample*>& samples = by_process_[process];
  return {std::ranges::upper_bound(samples, after_ns, {}, SampleTime),
          std::ranges::upper_bound(samples, until_ns, {}, SampleTime)};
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
  const RunningSamples running(profile, history);
  const auto faults = [&](const Sample* sample) { return running.Faults(*sample); };
  std::vector<int64_t> grown_bytes(tables.sites.size());
  for (size_t process = 0; process < history.processes.size(); ++process) {
    const std::vector<MemoryReading>& levels = history.processes[process].readings;
    for (size_t i = 1; i < levels.size(); ++i) {
      const int64_t rise_bytes = levels[i].rss_bytes - levels[i - 1].rss_bytes;
      if (rise_bytes <= 0) continue;
      const auto samples = running.Between(process, levels[i - 1].time_ns, levels[i].time_ns);
      const int64_t faulted = std::ranges::count_if(samples, faults);
      for (const Sample* sample : samples) {
        if (faulted > 0 && !faults(sample)) continue;
        grown_bytes[Index(sample->site)] +=
            rise_bytes / (faulted > 0 ? faulted : std::ssize(samples));
      }
    }
  }
  return grown_bytes;
}

}  // namespace perfd
