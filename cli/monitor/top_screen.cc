#include "cli/monitor/top_screen.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/analysis/own_code.h"
#include "cli/query/wait_class.h"
#include "cli/text/columns.h"
#include "cli/text/labels.h"

namespace perfd {
namespace {

constexpr size_t kCallersShown = 4;
constexpr size_t kFunctionColumns = 40;
constexpr size_t kProcessColumns = 22;

// Most of a machine's threads sleep all day, and would crowd out the rest.
enum TopGroup { kOnCpu, kWaiting, kAsleep, kTopGroups };
constexpr std::array<std::string_view, kTopGroups> kGroupTitles = {
    "running, or waiting for a CPU", "held up", "waiting for work, or asleep"};

struct TopSection {
  int64_t total_ns = 0;
  std::map<std::string, int64_t> rows;
};

// The innermost functions, in the user's code if there is any.
std::string InnermostCalls(const Tables& tables, const Site& site) {
  std::vector<const Frame*> user;
  std::vector<const Frame*> kernel;
  for (StackId id = site.stack; id != StackId{} && user.size() < kCallersShown;
       id = tables[id].callers) {
    const Frame& frame = tables[tables[id].frame];
    if (frame.role != FrameRole::kOrdinary || IsCancellationWrapper(tables[frame.function])) {
      continue;
    }
    (frame.kind == FrameKind::kKernel ? kernel : user).push_back(&frame);
  }
  kernel.resize(std::min(kernel.size(), kCallersShown));
  std::string calls;
  for (const Frame* frame : user.empty() ? kernel : user) {
    calls +=
        (calls.empty() ? "" : " ← ") + ShortName(FunctionLabel(tables, *frame), kFunctionColumns);
  }
  if (!calls.empty()) return calls;
  return std::string(site.cut == Cut::kUnsampled ? kUnsampledLabel : kNoStackLabel);
}

std::string TopRow(const Tables& tables, ProcessId id, const Site& site) {
  const Process& process = tables[id];
  const std::string who = Printable(fmt::format("{} {}", tables[process.name], process.pid));
  return fmt::format("{:<{}}  {:<16}  {}", KeepStart(who, kProcessColumns), kProcessColumns,
                     Printable(DoingLabel(tables, site)), Printable(InnermostCalls(tables, site)));
}

// One that reads a connection, and has not woken all this while, is a subscriber.
TopGroup GroupOf(const Site& site, bool has_woken) {
  if (site.state == State::kRunning || site.state == State::kRunnable) return kOnCpu;
  const bool may_subscribe = site.waits_for != WaitsFor::kLock &&
                             (site.reason == Reason::kNetwork || site.reason == Reason::kPoll);
  return site.wait_kind == WaitKind::kHeldUp && (has_woken || !may_subscribe) ? kWaiting : kAsleep;
}

std::array<TopSection, kTopGroups> TopSections(const Tables& tables, const Batch& batch) {
  std::set<ThreadId> awake;
  for (const Ledger& ledger : batch.ledgers) {
    if (ledger.running_ns + ledger.runnable_ns > 0) awake.insert(ledger.thread);
  }
  std::map<std::tuple<TopGroup, ProcessId, SiteId>, int64_t> sums;
  WaitClassifier waits(tables);
  for (const Sample& sample : batch.samples) {
    const TopGroup group = GroupOf(waits.Classified(sample.site), awake.contains(sample.thread));
    sums[{group, tables[sample.thread].process, sample.site}] += sample.weight_ns;
  }
  std::array<TopSection, kTopGroups> sections;
  for (const auto& [key, ns] : sums) {
    const auto [group, process, site] = key;
    sections[group].total_ns += ns;
    sections[group].rows[TopRow(tables, process, waits.Classified(site))] += ns;
  }
  return sections;
}

// Deals the screen's rows out in turn, at half the pace to the sleepers.
std::array<size_t, kTopGroups> DealRows(const std::array<TopSection, kTopGroups>& sections,
                                        size_t available) {
  std::array<size_t, kTopGroups> dealt{};
  for (size_t turn = available; turn > 0; --turn) {
    for (const TopGroup group : {kOnCpu, kWaiting, kAsleep, kOnCpu, kWaiting}) {
      if (available == 0 || dealt[group] == sections[group].rows.size()) continue;
      ++dealt[group];
      --available;
    }
  }
  return dealt;
}

}  // namespace

std::string TopScreen(const DecodedBatch& decoded, ScreenSize size) {
  const Batch& batch = decoded.batch;
  const double length_ns = std::max<int64_t>(batch.end_ns - batch.begin_ns, 1);
  const double overhead =
      100.0 * batch.health.cost_ns / std::max<int64_t>(batch.health.capacity_ns, 1);
  std::vector<std::string> lines = {
      Printable(fmt::format("{} · {} · {} · {} · overhead {:.1f}%", decoded.origin.target,
                            FormatTime(batch.end_ns), Plural(std::ssize(batch.ledgers), "thread"),
                            Plural(decoded.origin.cpus, "CPU"), overhead)),
      fmt::format("Each figure is an average number of threads, over the last {}.",
                  FormatDuration(length_ns))};

  const std::array<TopSection, kTopGroups> sections = TopSections(decoded.tables, batch);
  const size_t fixed_rows = lines.size() + 2 * sections.size();
  const auto dealt = DealRows(sections, size.rows - std::min(size.rows, fixed_rows));
  for (const TopGroup group : {kOnCpu, kWaiting, kAsleep}) {
    const TopSection& section = sections[group];
    lines.emplace_back();
    lines.push_back(fmt::format("{:7.2f}  {}", section.total_ns / length_ns, kGroupTitles[group]));
    std::vector<std::pair<std::string, int64_t>> rows(section.rows.begin(), section.rows.end());
    std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second; });
    rows.resize(dealt[group]);
    for (const auto& [text, ns] : rows) {
      lines.push_back(fmt::format("{:9.2f}  {}", ns / length_ns, text));
    }
  }
  lines.resize(std::min(lines.size(), size.rows));
  std::string screen;
  for (const std::string& line : lines) screen += KeepStart(line, size.columns) + "\n";
  return screen;
}

}  // namespace perfd
