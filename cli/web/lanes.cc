#include "cli/web/lanes.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "cli/analysis/threads.h"
#include "cli/text/labels.h"
#include "cli/web/column.h"

namespace perfd {
namespace {

struct ThreadLane {
  std::vector<const Sample*> samples;
  TotalNs running_ns = 0;
};

struct ProcessLane {
  std::vector<const ThreadLane*> threads;
  std::vector<const MemoryReading*> memory;
  TotalNs running_ns = 0;
};

// The same before and after exec.
using ProcessKey = std::tuple<StringId, int32_t, int64_t>;
ProcessKey KeyOf(const Process& process) { return {process.host, process.pid, process.start_ns}; }

std::vector<ThreadLane> ThreadLanes(const Profile& profile) {
  ThreadIdentities identities(profile.tables());
  std::vector<ThreadLane> lanes(profile.tables().threads.size());
  for (const Sample& sample : profile.samples) {
    ThreadLane& lane = lanes[identities(sample.thread)];
    lane.samples.push_back(&sample);
    if (profile.tables()[sample.site].state == State::kRunning) lane.running_ns += sample.weight_ns;
  }
  std::erase_if(lanes, [](const ThreadLane& lane) { return lane.samples.empty(); });
  std::ranges::stable_sort(lanes, std::greater(), &ThreadLane::running_ns);
  return lanes;
}

std::vector<ProcessLane> ProcessLanes(const Profile& profile,
                                      const std::vector<ThreadLane>& threads) {
  const Tables& tables = profile.tables();
  std::map<ProcessKey, ProcessLane> by_key;
  for (const ThreadLane& thread : threads) {
    ProcessLane& lane = by_key[KeyOf(tables[tables[thread.samples.back()->thread].process])];
    lane.threads.push_back(&thread);
    lane.running_ns += thread.running_ns;
  }
  for (const MemoryReading& reading : profile.memory) {
    const auto lane = by_key.find(KeyOf(tables[reading.process]));
    if (lane != by_key.end()) lane->second.memory.push_back(&reading);
  }
  std::vector<ProcessLane> lanes;
  lanes.reserve(by_key.size());
  for (auto& [key, lane] : by_key) {
    std::ranges::stable_sort(lane.memory, {}, &MemoryReading::time_ns);
    lanes.push_back(std::move(lane));
  }
  std::ranges::stable_sort(lanes, std::greater(), &ProcessLane::running_ns);
  return lanes;
}

std::string ProcessName(const Profile& profile, const ProcessLane& lane) {
  const Tables& tables = profile.tables();
  const Process& process = tables[tables[lane.threads[0]->samples.back()->thread].process];
  const bool many_hosts = std::ranges::any_of(profile.origins, [&](const Origin& origin) {
    return origin.host != profile.origins[0].host;
  });
  return fmt::format("{} ({}{})", tables[process.name],
                     many_hosts ? tables[process.host] + ":" : "", process.pid);
}

}  // namespace

JsonObject LanesJson(const Profile& profile, const std::function<uint32_t(SiteId)>& page_site) {
  const std::vector<ThreadLane> thread_lanes = ThreadLanes(profile);
  PageColumn times;
  PageColumn weights;
  PageColumn sites;
  int64_t previous_end_ns = profile.begin_ns;
  const auto add_thread = [&](const ThreadLane& lane) {
    const ThreadId row = lane.samples.back()->thread;
    JsonObject thread;
    thread.Text("name", ThreadLabel(profile.tables(), row));
    thread.Integer("tid", profile.tables()[row].tid).Integer("first", times.size());
    for (const Sample* sample : lane.samples) {
      times.Add(sample->time_ns - previous_end_ns);
      previous_end_ns = sample->time_ns + sample->weight_ns;
      weights.Add(sample->weight_ns);
      sites.Add(page_site(sample->site));
    }
    return thread.Integer("end", times.size()).str();
  };

  std::vector<std::string> processes;
  for (const ProcessLane& lane : ProcessLanes(profile, thread_lanes)) {
    std::vector<std::string> threads;
    std::vector<std::string> memory;
    threads.reserve(lane.threads.size());
    memory.reserve(lane.memory.size());
    for (const ThreadLane* thread : lane.threads) threads.push_back(add_thread(*thread));
    for (const MemoryReading* reading : lane.memory) {
      memory.push_back(
          fmt::format("[{},{}]", reading->time_ns - profile.begin_ns, reading->rss_bytes));
    }
    processes.push_back(JsonObject()
                            .Text("name", ProcessName(profile, lane))
                            .Raw("threads", JsonArray(threads))
                            .Raw("memory", JsonArray(memory, ","))
                            .str());
  }
  JsonObject samples;
  samples.Raw("timeNs", times.Json()).Raw("weightNs", weights.Json()).Raw("site", sites.Json());
  return JsonObject()
      .Integer("durationNs", profile.end_ns - profile.begin_ns)
      .Raw("processes", JsonArray(processes))
      .Raw("samples", samples.str());
}

}  // namespace perfd
