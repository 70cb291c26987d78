#include "cli/web/lanes.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "cli/analysis/threads.h"
#include "cli/web/column.h"

namespace perfd {
namespace {

// The same before and after exec.
using ProcessKey = std::tuple<StringId, int32_t, int64_t>;
ProcessKey KeyOf(const Process& process) { return {process.host, process.pid, process.start_ns}; }

std::string ProcessName(const Profile& profile, ThreadId thread) {
  const Tables& tables = profile.tables();
  const Process& process = tables[tables[thread].process];
  const bool many_hosts = std::ranges::any_of(profile.origins, [&](const Origin& origin) {
    return origin.host != profile.origins[0].host;
  });
  return fmt::format("{} ({}{})", tables[process.name],
                     many_hosts ? tables[process.host] + ":" : "", process.pid);
}

// Calls `add` with lengths that fit a column.
void InPieces(TotalNs ns, const std::function<void(int64_t)>& add) {
  for (; ns > 0; ns -= kLongestSampleNs) add(static_cast<int64_t>(std::min(ns, kLongestSampleNs)));
}

}  // namespace

struct PageLanes::Columns {
  PageColumn times, weights, sites;
  PageColumn path_times, path_lengths;
  int64_t previous_end_ns = 0;
};

PageLanes::PageLanes(const Report& report) : report_(report) {
  const Tables& tables = report.tables();
  std::vector<Lane> lanes = report.profile().has_instants() ? TimedLanes() : UntimedLanes();
  std::ranges::stable_sort(lanes, std::greater(),
                           [](const Lane& lane) { return std::pair(!lane.idle, lane.running_ns); });
  std::map<ProcessKey, ProcessLanes> by_key;
  for (Lane& lane : lanes) {
    ProcessLanes& process = by_key[KeyOf(tables[tables[lane.thread].process])];
    process.running_ns += lane.running_ns;
    process.threads.push_back(std::move(lane));
  }
  for (const MemoryReading& reading : report.profile().memory) {
    const auto process = by_key.find(KeyOf(tables[reading.process]));
    if (process != by_key.end() && report.profile().has_instants())
      process->second.memory.push_back(&reading);
  }
  for (auto& [key, process] : by_key) {
    std::ranges::stable_sort(process.memory, {}, &MemoryReading::time_ns);
    processes_.push_back(std::move(process));
  }
  std::ranges::stable_sort(processes_, std::greater(), &ProcessLanes::running_ns);
}

std::vector<PageLanes::Lane> PageLanes::TimedLanes() const {
  const Tables& tables = report_.tables();
  ThreadIdentities identities(tables);
  std::vector<Lane> lanes(tables.threads.size());
  for (const Sample& sample : report_.profile().samples) {
    Lane& lane = lanes[identities(sample.thread)];
    lane.idle = report_.IsFolded(sample.thread) && (lane.idle || lane.samples.empty());
    lane.thread = sample.thread;
    lane.samples.push_back(&sample);
    if (tables[sample.site].state == State::kRunning) lane.running_ns += sample.weight_ns;
  }
  for (const PathStep& step : report_.answer().steps) {
    lanes[identities(step.thread)].on_path.push_back(step.window);
  }
  std::erase_if(lanes, [](const Lane& lane) { return lane.samples.empty(); });
  return lanes;
}

std::vector<PageLanes::Lane> PageLanes::UntimedLanes() const {
  const Tables& tables = report_.tables();
  std::vector<Lane> lanes;
  absl::flat_hash_map<std::tuple<StringId, StringId, bool>, size_t> places;
  absl::flat_hash_map<std::pair<size_t, SiteId>, size_t> rows;
  report_.profile().ForEachTotal([&](const Total& total) {
    const bool idle = report_.IsFolded(total.thread);
    const std::tuple key(ProgramOf(tables, total.thread), tables[total.thread].name, idle);
    const size_t place = places.try_emplace(key, lanes.size()).first->second;
    Lane& lane = place < lanes.size() ? lanes[place] : lanes.emplace_back(Lane{total.thread, idle});
    const auto [row, is_new] = rows.try_emplace({place, total.site}, lane.totals.size());
    if (is_new) lane.totals.push_back({.site = total.site});
    lane.totals[row->second].weight_ns += total.weight_ns;
  });
  return lanes;
}

std::string PageLanes::ThreadJson(const Lane& lane, const SiteRows& site_rows,
                                  Columns& columns) const {
  const Tables& tables = report_.tables();
  const int64_t begin_ns = report_.profile().begin_ns;
  JsonObject thread;
  thread.Text("name", ThreadLabel(tables, lane.thread))
      .Integer("tid", tables.NumberOf(tables[lane.thread]));
  thread.Bool("idle", lane.idle).Integer("first", columns.times.size());
  const auto add = [&](int64_t gap_ns, int64_t weight_ns, SiteId site) {
    columns.times.Add(gap_ns);
    columns.weights.Add(weight_ns);
    columns.sites.Add(site_rows(site));
  };
  for (const Sample* sample : lane.samples) {
    add(sample->time_ns - begin_ns - columns.previous_end_ns, sample->weight_ns, sample->site);
    columns.previous_end_ns = sample->time_ns - begin_ns + sample->weight_ns;
  }
  for (const Total& total : lane.totals) {
    InPieces(total.weight_ns, [&](int64_t ns) { add(0, ns, total.site); });
  }
  thread.Integer("end", columns.times.size()).Integer("pathFirst", columns.path_times.size());
  for (const TimeWindow& step : lane.on_path) {
    columns.path_times.Add(step.begin_ns - begin_ns);
    columns.path_lengths.Add(step.end_ns - step.begin_ns);
  }
  return thread.Integer("pathEnd", columns.path_times.size()).str();
}

JsonObject PageLanes::Json(const SiteRows& site_rows) const {
  const Profile& profile = report_.profile();
  Columns columns;
  std::vector<std::string> processes;
  for (const ProcessLanes& process : processes_) {
    std::vector<std::string> threads;
    std::vector<std::string> memory;
    threads.reserve(process.threads.size());
    memory.reserve(process.memory.size());
    for (const Lane& lane : process.threads)
      threads.push_back(ThreadJson(lane, site_rows, columns));
    for (const MemoryReading* reading : process.memory) {
      memory.push_back(
          fmt::format("[{},{}]", reading->time_ns - profile.begin_ns, reading->rss_bytes));
    }
    processes.push_back(JsonObject()
                            .Text("name", ProcessName(profile, process.threads.front().thread))
                            .Raw("threads", JsonArray(threads))
                            .Raw("memory", JsonArray(memory, ","))
                            .str());
  }
  JsonObject samples;
  samples.Raw("timeNs", columns.times.Json()).Raw("weightNs", columns.weights.Json());
  JsonObject path;
  path.Raw("timeNs", columns.path_times.Json()).Raw("lengthNs", columns.path_lengths.Json());
  return JsonObject()
      .Bool("timed", profile.has_instants())
      .Integer("durationNs", profile.end_ns - profile.begin_ns)
      .Raw("processes", JsonArray(processes))
      .Raw("samples", samples.Raw("site", columns.sites.Json()).str())
      .Raw("path", path.str());
}

std::vector<const PageLanes::Lane*> PageLanes::AllThreads() const {
  std::vector<const Lane*> threads;
  for (const ProcessLanes& process : processes_) {
    for (const Lane& lane : process.threads) threads.push_back(&lane);
  }
  return threads;
}

// Of several threads with one name, the busiest pairs with the busiest, and so on round.
std::string PageLanes::BaseTotalsJson(const PageLanes& base, const SiteRows& site_rows) const {
  struct Namesakes {
    std::vector<int64_t> numbers;
    size_t paired = 0;
  };
  std::map<std::string, Namesakes> by_name;
  const std::vector<const Lane*> threads = AllThreads();
  for (int64_t number = 0; const Lane* lane : threads) {
    by_name[ThreadLabel(report_.tables(), lane->thread)].numbers.push_back(number++);
  }
  PageColumn pairs, idles, sites, weights;
  for (const Lane* lane : base.AllThreads()) {
    auto& [numbers, paired] = by_name[ThreadLabel(base.report_.tables(), lane->thread)];
    const int64_t pair = numbers.empty() ? -1 : numbers[paired++ % numbers.size()];
    std::map<SiteId, TotalNs> by_site;
    for (const Sample* sample : lane->samples) by_site[sample->site] += sample->weight_ns;
    for (const Total& total : lane->totals) by_site[total.site] += total.weight_ns;
    for (const auto& entry : by_site) {
      InPieces(entry.second, [&](int64_t ns) {
        pairs.Add(pair);
        idles.Add((pair < 0 ? lane : threads[pair])->idle ? 1 : 0);
        sites.Add(site_rows(entry.first));
        weights.Add(ns);
      });
    }
  }
  JsonObject totals;
  totals.Raw("thread", pairs.Json()).Raw("idle", idles.Json()).Raw("site", sites.Json());
  return totals.Raw("weightNs", weights.Json()).str();
}

}  // namespace perfd
