#include "cli/analysis/held_memory.h"

#include <algorithm>
#include <map>

#include <absl/container/flat_hash_map.h>

#include "base/units.h"
#include "cli/analysis/activity.h"
#include "cli/analysis/missed_rises.h"
#include "cli/analysis/own_code.h"
#include "cli/analysis/steady_growth.h"

namespace perfd {
namespace {

// While the kernel looks for memory, and then takes the victim's, the victim shrinks.
constexpr int64_t kBeforeKillNs = 5 * kSecond;
constexpr double kRoughPeakWorth = 0.97;
constexpr double kLeastSteadyStepBytes = 1 << 20;
constexpr int64_t kLeastNotedGrowthBytes = 100 << 20;
constexpr double kLeastNotedGrowthShare = 0.25;  // of the peak
constexpr double kLeastNotedFaultShare = 0.2;

using SiteBytes = absl::flat_hash_map<SiteId, int64_t>;
using Readings = std::vector<MemoryReading>;

Readings::const_iterator FirstAfter(const Readings& readings, int64_t time_ns) {
  return std::ranges::upper_bound(readings, time_ns, {}, &MemoryReading::time_ns);
}

// The kernel counts the pages that a fork shares in both processes. Here they count once. Of peaks
// that are much the same, one is preferred at which faults had been sampled all the time.
int64_t TimeOfPeak(const MemoryHistory& history) {
  std::vector<MemoryLevel> steps;
  int64_t rough_from_ns = INT64_MAX;
  for (const ProcessMemory& process : history.processes) {
    int64_t before_bytes = 0;
    for (const MemoryReading& reading : process.readings) {
      const int64_t bytes = reading.rss_bytes - reading.inherited_bytes;
      steps.push_back({reading.time_ns, bytes - std::exchange(before_bytes, bytes)});
      if (reading.rough) rough_from_ns = std::min(rough_from_ns, reading.time_ns);
    }
  }
  std::ranges::stable_sort(steps, {}, &MemoryLevel::time_ns);
  int64_t total_bytes = 0;
  for (MemoryLevel& step : steps) step.rss_bytes = total_bytes += step.rss_bytes;
  const auto worth = [&](const MemoryLevel& step) {
    return step.rss_bytes * (step.time_ns < rough_from_ns ? 1 : kRoughPeakWorth);
  };
  return std::ranges::max(steps, {}, worth).time_ns;
}

HeldMemory ChooseInstant(const Profile& profile, const MemoryHistory& history, bool at_end) {
  if (at_end && history.total.back().rss_bytes > 0) return {MemoryInstant::kEnd, profile.end_ns};
  const ProcessMemory& victim = *std::ranges::max_element(history.processes, {}, [](auto& it) {
    return it.readings.back().oom_killed ? it.readings.back().time_ns : 0;
  });
  const Readings& readings = victim.readings;
  if (!readings.back().oom_killed) return {MemoryInstant::kPeak, TimeOfPeak(history)};
  auto first = FirstAfter(readings, readings.back().time_ns - kBeforeKillNs);
  if (first != readings.begin()) --first;
  return {MemoryInstant::kBeforeKill,
          std::ranges::max_element(first, readings.end(), {}, &MemoryReading::rss_bytes)->time_ns,
          victim.process};
}

// Goes through the holdings in order of time.
class HoldingSums {
 public:
  HoldingSums(const Breakdown& breakdown, const MemoryHistory& history, HeldMemory& held)
      : breakdown_(breakdown), history_(history), held_(held), sites_(history.processes.size()) {}

  void Find() {
    const Profile& profile = breakdown_.profile();
    const int64_t slice_ns =
        std::max<int64_t>((profile.end_ns - profile.begin_ns) / kGrowthSlices, 1);
    ListSteps(slice_ns);
    for (const Step& step : steps_) {
      if (step.kind == Kind::kRestart) Restart(step.number);
      if (step.kind == Kind::kRow) Add(profile.holdings[step.number]);
      if (step.kind == Kind::kInstant) TakeInstant();
      if (step.kind != Kind::kSlice) continue;
      for (auto& [key, line] : lines_) line.levels[step.number] = line.bytes;
    }
    for (auto& [key, line] : lines_) {
      MemoryHolder& holder = held_.holders.emplace_back(line.holder);
      holder.line = key;
      holder.beneath.assign(line.beneath.begin(), line.beneath.end());
      std::ranges::stable_sort(holder.beneath, std::greater(), [](auto& it) { return it.second; });
      if (const double step = SteadyStep(line.levels); step >= kLeastSteadyStepBytes) {
        holder.growth_bytes_per_second = std::min<double>(step * kSecond / slice_ns, kMostBytes);
      }
    }
    std::ranges::sort(held_.holders, std::greater(), [](const MemoryHolder& it) {
      return std::tuple(it.held_bytes, it.touched_bytes, it.line);
    });
  }

 private:
  // In order, within one time.
  enum class Kind : uint8_t { kRestart, kRow, kInstant, kSlice };
  struct Step {
    int64_t time_ns = 0;
    Kind kind{};
    size_t number = 0;
    auto operator<=>(const Step&) const = default;  // NOLINT(modernize-use-nullptr): no pointer
  };
  struct Line {
    MemoryHolder holder;
    int64_t bytes = 0;
    std::pair<int64_t, int64_t> example_bytes;  // held, and touched at once, by the holder's site
    SlicedLevels levels{};
    std::map<uint32_t, int64_t> beneath;
  };

  static void AddBytes(int64_t& sum, int64_t bytes) {
    sum =
        std::clamp(sum + std::clamp(bytes, -kMostBytes, kMostBytes), -kMostBytes, kMostBytes << 16);
  }

  size_t ProcessOf(const Holding& row) const {
    return history_.of_row[Index(breakdown_.tables()[row.thread].process)];
  }
  bool IsWanted(size_t process) const {
    return process < sites_.size() &&
           (held_.killed == ProcessId{} || history_.processes[process].process == held_.killed);
  }
  Line& LineOf(SiteId site) {
    return lines_[PlaceKey(breakdown_, breakdown_.tables()[site].stack)];
  }

  void ListSteps(int64_t slice_ns) {
    const Profile& profile = breakdown_.profile();
    for (size_t process = 0; process < sites_.size(); ++process) {
      for (const MemoryReading& reading : history_.processes[process].readings) {
        if (reading.restarts) steps_.push_back({reading.time_ns, Kind::kRestart, process});
        if (reading.rss_bytes == 0)
          steps_.push_back({reading.time_ns + 1, Kind::kRestart, process});
      }
    }
    for (size_t row = 0; row < profile.holdings.size(); ++row) {
      const Holding& holding = profile.holdings[row];
      if (IsWanted(ProcessOf(holding))) steps_.push_back({holding.time_ns, Kind::kRow, row});
    }
    for (size_t slice = 0; slice < kGrowthSlices; ++slice) {
      const auto slices = static_cast<int64_t>(slice);
      steps_.push_back({profile.begin_ns + slices * slice_ns + slice_ns / 2, Kind::kSlice, slice});
    }
    steps_.push_back({held_.time_ns, Kind::kInstant});
    std::ranges::sort(steps_);
  }

  void Restart(size_t process) {
    for (const auto& [site, bytes] : std::exchange(sites_[process], {})) {
      AddBytes(LineOf(site).bytes, -bytes);
    }
  }

  void Add(const Holding& row) {
    const size_t process = ProcessOf(row);
    Line& line = LineOf(row.site);
    AddBytes(sites_[process][row.site], row.added_bytes - row.removed_bytes);
    AddBytes(line.bytes, row.added_bytes - row.removed_bytes);
    AddBytes(line.holder.touched_bytes, row.touched_bytes);
    line.holder.most_bytes = std::max(line.holder.most_bytes, line.bytes);
    Propose(line, {0, row.touched_bytes + 1}, row.site, process);
  }

  void Propose(Line& line, std::pair<int64_t, int64_t> bytes, SiteId site, size_t process) const {
    if (bytes <= line.example_bytes) return;
    line.example_bytes = bytes;
    line.holder.site = site;
    line.holder.process = history_.processes[process].process;
  }

  void TakeInstant() {
    std::vector<SiteBytes> sites = sites_;
    for (const Holding& row : FindMissedRises(breakdown_.profile(), history_, held_.time_ns)) {
      if (!IsWanted(ProcessOf(row))) continue;
      AddBytes(sites[ProcessOf(row)][row.site], row.added_bytes);
      AddBytes(held_.sum.sampled_bytes, row.added_bytes);
    }
    for (size_t process = 0; process < sites_.size(); ++process) {
      const Readings& readings = history_.processes[process].readings;
      const auto after = FirstAfter(readings, held_.time_ns);
      if (!IsWanted(process) || after == readings.begin()) continue;
      const MemoryReading& reading = *std::prev(after);
      for (const auto part :
           {&MemoryReading::rss_bytes, &MemoryReading::file_bytes, &MemoryReading::earlier_bytes,
            &MemoryReading::inherited_bytes, &MemoryReading::sampled_bytes}) {
        AddBytes(held_.sum.*part, reading.*part);
      }
      held_.sum.rough = held_.sum.rough || std::ranges::any_of(readings, &MemoryReading::rough);
      TakeSites(process, sites[process], reading.own_bytes());
    }
  }

  // Estimates that come to more than the process has are scaled down to that.
  void TakeSites(size_t process, const SiteBytes& sites, int64_t own_bytes) {
    double all_bytes = 0;
    for (const auto& [site, bytes] : sites) all_bytes += std::max<int64_t>(bytes, 0);
    const double scale = all_bytes > own_bytes ? own_bytes / all_bytes : 1;
    for (const auto& [site, bytes] : sites) {
      if (bytes <= 0) continue;
      Line& line = LineOf(site);
      const auto held_bytes = static_cast<int64_t>(bytes * scale);
      AddBytes(line.holder.held_bytes, held_bytes);
      Propose(line, {bytes, Index(site)}, site, process);
      const StackId stack = breakdown_.tables()[site].stack;
      const FrameId frame =
          DeepestLibraryFrame(breakdown_.tables(), stack, breakdown_.PlaceOf(stack));
      if (frame != FrameId{}) AddBytes(line.beneath[breakdown_.functions()[frame]], held_bytes);
    }
  }

  const Breakdown& breakdown_;
  const MemoryHistory& history_;
  HeldMemory& held_;
  std::vector<Step> steps_;
  std::vector<SiteBytes> sites_;  // by process: what each holds
  absl::flat_hash_map<uint32_t, Line> lines_;
};

// Since the profile's start. A first reading after that is of a new process, or of a new capture.
int64_t RiseUntil(const Profile& profile, const MemoryHistory& history, const HeldMemory& held) {
  int64_t rise_bytes = held.sum.own_bytes() - held.sum.inherited_bytes;
  for (const ProcessMemory& process : history.processes) {
    const MemoryReading& first = process.readings.front();
    if (first.time_ns > held.time_ns) continue;
    rise_bytes -= first.time_ns <= profile.begin_ns ? first.own_bytes() : first.earlier_bytes;
  }
  return rise_bytes;
}

double FaultShare(const Breakdown& breakdown) {
  const Tables& tables = breakdown.tables();
  const std::vector<Reason> reasons = ReasonsOfRunning(tables);
  TotalNs faults_ns = 0;
  for (const auto& [id, weight] : SitesWithWeight(breakdown.sites())) {
    const Site& site = tables[id];
    if (site.state == State::kRunning && reasons[Index(site.stack)] == Reason::kMemory) {
      faults_ns += weight.ns;
    }
  }
  return Share(faults_ns, breakdown.whole().ns);
}

}  // namespace

std::optional<HeldMemory> FindHeldMemory(const Breakdown& breakdown, const MemoryHistory& history,
                                         bool at_end) {
  if (std::ranges::none_of(breakdown.profile().memory, &MemoryReading::restarts))
    return std::nullopt;
  HeldMemory held = ChooseInstant(breakdown.profile(), history, at_end);
  HoldingSums(breakdown, history, held).Find();
  return held;
}

MemoryNews FindMemoryNews(const Breakdown& breakdown) {
  MemoryNews news;
  if (const double share = FaultShare(breakdown); share >= kLeastNotedFaultShare) {
    news.fault_share = share;
  }
  const MemoryHistory history = TraceMemory(breakdown.profile());
  std::optional<HeldMemory> held = FindHeldMemory(breakdown, history, /*at_end=*/false);
  if (!held) return news;
  const int64_t rise_bytes = RiseUntil(breakdown.profile(), history, *held);
  if (held->instant == MemoryInstant::kBeforeKill ||
      (rise_bytes >= kLeastNotedGrowthBytes &&
       Share(rise_bytes, held->sum.rss_bytes) >= kLeastNotedGrowthShare)) {
    news.grown_bytes = rise_bytes;
    news.held = std::move(held);
  }
  return news;
}

}  // namespace perfd
