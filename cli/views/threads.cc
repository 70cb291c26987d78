#include "cli/views/threads.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/analysis/threads.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

struct Family {
  std::string name;
  size_t count = 0;
  TotalLedger ledger;
  TotalNs least_running_ns = 0;  // of one thread
  TotalNs most_running_ns = 0;
};

std::string StateBar(const TotalLedger& ledger) {
  constexpr size_t kBarColumns = 20;
  std::string bar;
  TotalNs sum_ns = 0;
  size_t drawn = 0;
  for (const State state : kAllStates) {
    sum_ns += TimeIn(ledger, state);
    const size_t end = std::lround(kBarColumns * Share(sum_ns, ledger.elapsed_ns()));
    for (; drawn < end; ++drawn) bar += kStateGlyphs[Index(state)];
  }
  return bar;
}

// The name, the four times, and then `more`.
std::vector<TextTable::Cell> LedgerCells(std::string_view name, const TotalLedger& ledger,
                                         const std::vector<TextTable::Cell>& more) {
  std::vector<TextTable::Cell> cells{name, FormatDuration(ledger.elapsed_ns())};
  for (const State state : {State::kRunning, State::kRunnable, State::kBlocked}) {
    cells.emplace_back(FormatDuration(TimeIn(ledger, state)), InkOf(state));
  }
  cells.insert(cells.end(), more.begin(), more.end());
  return cells;
}

void AddToFamily(Family& family, std::string_view name, const TotalLedger& ledger,
                 size_t count = 1) {
  family.name = family.count == 0 || family.name == name ? std::string(name) : ThreadFamily(name);
  family.least_running_ns =
      family.count == 0 ? ledger.running_ns : std::min(family.least_running_ns, ledger.running_ns);
  family.most_running_ns = std::max(family.most_running_ns, ledger.running_ns);
  family.count += count;
  Accumulate(family.ledger, ledger);
}

std::string ThreadsText(const Report& report, std::vector<TotalLedger> ledgers) {
  const Tables& tables = report.tables();
  std::erase_if(ledgers, [&](const TotalLedger& ledger) { return report.IsFolded(ledger.thread); });
  TextTable table({Fit::kKeepStart, Fit::kRight, Fit::kRight, Fit::kRight, Fit::kRight, Fit::kRight,
                   Fit::kRight, Fit::kRight, Fit::kRight, Fit::kRight});
  table.Heading({"thread", "elapsed", "running", "runnable", "blocked", "pid", "tid", "switches",
                 "faults", "disk I/O"});
  const size_t shown = std::min(ledgers.size(), report.RowLimit(40));
  for (const TotalLedger& ledger : std::span(ledgers).first(shown)) {
    const Thread& thread = tables[ledger.thread];
    table.Add(LedgerCells(
        ThreadLabel(tables, ledger.thread), ledger,
        {std::to_string(tables[thread.process].pid), std::to_string(tables.NumberOf(thread)),
         FormatCount(ledger.voluntary_switches + ledger.involuntary_switches),
         FormatCount(ledger.minor_faults + ledger.major_faults),
         FormatSize(ledger.read_bytes + ledger.written_bytes)}));
  }
  if (shown < ledgers.size()) {
    table.Add({{FormatCount(ledgers.size() - shown) + " more", Ink::kDim}});
  }
  std::string text = table.Render(report.terminal());
  if (report.profile().narrowed) {
    text += report.terminal().Paragraph(
        "Switches, faults and disk I/O are the whole thread's, whatever stacks or states are "
        "selected.",
        Ink::kDim);
  }
  return text;
}

}  // namespace

std::string ThreadFamily(std::string_view name) {
  const size_t stem = name.find_last_not_of("0123456789") + 1;
  if (stem == 0 || stem == name.size()) return std::string(name);
  return std::string(name.substr(0, stem)) + "*";
}

std::string ThreadFamiliesText(const Report& report, size_t rows) {
  std::map<std::string, Family> by_name;
  Family idle;
  for (const TotalLedger& ledger : SelectedLedgers(report.profile())) {
    const std::string name = ThreadLabel(report.tables(), ledger.thread);
    const bool folded = report.IsFolded(ledger.thread);
    AddToFamily(folded ? idle : by_name[ThreadFamily(name)], folded ? "idle" : name, ledger);
  }
  std::vector<Family> families;
  families.reserve(by_name.size());
  for (auto& [name, family] : by_name) families.push_back(std::move(family));
  std::ranges::stable_sort(families, std::greater(), [](const Family& family) {
    return family.ledger.elapsed_ns() / 10 + family.ledger.running_ns;
  });
  if (families.size() > rows) {
    Family others;
    for (const Family& family : std::span(families).subspan(rows - 1)) {
      AddToFamily(others, "others", family.ledger, family.count);
    }
    others.most_running_ns = 0;  // they have nothing in common
    families.resize(rows);
    families.back() = others;
  }
  idle.most_running_ns = 0;
  if (idle.count != 0) families.push_back(idle);

  TextTable table({Fit::kKeepStart, Fit::kRight, Fit::kRight, Fit::kRight, Fit::kRight, Fit::kLeft,
                   Fit::kKeepStart});
  table.Heading({"thread", "elapsed", "█ running", "▒ runnable", "░ blocked"});
  for (const Family& family : families) {
    const std::string count = family.count == 1 ? "" : " ×" + FormatCount(family.count);
    const std::string spread =
        family.count == 1 || family.most_running_ns == 0
            ? ""
            : fmt::format("ran {} to {}", FormatDuration(family.least_running_ns),
                          FormatDuration(family.most_running_ns));
    table.Add(LedgerCells(family.name + count, family.ledger,
                          {StateBar(family.ledger), {spread, Ink::kDim}}));
  }
  return table.Render(report.terminal());
}

JsonObject StateTimesJson(const StateTimes& times_ns) {
  JsonObject object;
  for (size_t state = 0; state < times_ns.size(); ++state) {
    object.Integer(fmt::format("{}_ns", kStateNames[state]), times_ns[state]);
  }
  return object;
}

JsonObject LedgerJson(const Report& report, const TotalLedger& ledger) {
  const Tables& tables = report.tables();
  const Process& process = tables[tables[ledger.thread].process];
  JsonObject object;
  object.Integer("pid", process.pid)
      .Integer("tid", tables[ledger.thread].tid)
      .Text("process", tables[process.name])
      .TextOrNull("command", tables[process.command])
      .Text("host", tables[process.host])
      .Integer("elapsed_ns", ledger.elapsed_ns())
      .Integer("running_ns", ledger.running_ns)
      .Integer("runnable_ns", ledger.runnable_ns)
      .Integer("blocked_ns", ledger.blocked_ns)
      .Integer("lost_ns", ledger.lost_ns)
      .Integer("kernel_cpu_ns", ledger.kernel_cpu_ns)
      .Integer("voluntary_switches", ledger.voluntary_switches)
      .Integer("involuntary_switches", ledger.involuntary_switches)
      .Integer("minor_faults", ledger.minor_faults)
      .Integer("major_faults", ledger.major_faults)
      .Integer("read_bytes", ledger.read_bytes)
      .Integer("written_bytes", ledger.written_bytes)
      .Bool("idle", report.profile().IsIdle(ledger.thread));
  return object;
}

absl::StatusOr<ViewOutput> ThreadsView(const Report& report) {
  std::vector<TotalLedger> ledgers = SelectedLedgers(report.profile());
  std::ranges::stable_sort(ledgers, std::greater(), &TotalLedger::running_ns);
  if (!report.options().json) return ViewOutput{ThreadsText(report, std::move(ledgers))};

  ViewOutput output;
  for (const TotalLedger& ledger : ledgers) {
    const TotalNs ns = ledger.elapsed_ns();
    output.rows.push_back(JsonRow(ThreadLabel(report.tables(), ledger.thread), ns, ns)
                              .Merge(LedgerJson(report, ledger))
                              .str());
  }
  return output;
}

}  // namespace perfd
