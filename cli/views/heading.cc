#include "cli/views/heading.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/ranges.h>

#include "base/units.h"
#include "cli/analysis/threads.h"
#include "cli/text/columns.h"

namespace perfd {
namespace {

std::string SubjectText(const Report& report, const std::vector<TotalLedger>& threads) {
  const Tables& tables = report.tables();
  std::set<std::tuple<StringId, int32_t, int64_t>> processes;
  std::set<StringId> hosts;
  std::set<StringId> names;
  for (const TotalLedger& ledger : threads) {
    const Process& process = tables[tables[ledger.thread].process];
    if (process.pid != 0) processes.emplace(process.host, process.pid, process.start_ns);
    hosts.insert(process.host);
    names.insert(process.name);
  }
  std::string text = names.size() == 1 ? KeepStart(tables[*names.begin()], 40) : "";
  if (text.empty()) text = KeepStart(TargetLabel(report.profile().origins), 40);
  if (text.empty()) text = "profile";
  if (processes.size() == 1) text += fmt::format(" (pid {})", std::get<1>(*processes.begin()));
  if (processes.size() > 1) text += fmt::format(" ({})", Plural(processes.size(), "process"));
  if (hosts.size() > 1) text += " on " + Plural(hosts.size(), "host");
  return text;
}

// On average, since tasks come and go.
std::string TasksText(const Report& report) {
  TotalNs all_ns = 0;
  TotalNs idle_ns = 0;
  report.profile().ForEachTotal([&](const Total& total) {
    if (!report.tables().IsTask(total.thread)) return;
    all_ns += total.weight_ns;
    if (report.IsFolded(total.thread)) idle_ns += total.weight_ns;
  });
  const auto count = [&](TotalNs ns) {
    return std::llround(Share(ns, report.profile().end_ns - report.profile().begin_ns));
  };
  return Plural(std::max(count(all_ns), 1LL), "task") +
         (count(idle_ns) == 0 ? "" : fmt::format(", {} idle", FormatCount(count(idle_ns))));
}

}  // namespace

std::string HeadingText(const Report& report) {
  const Profile& profile = report.profile();
  const std::vector<TotalLedger> threads = SelectedLedgers(profile);
  std::vector<std::string> parts{SubjectText(report, threads)};
  if (!profile.timed) {
    parts.push_back(FormatDuration(report.whole().ns + report.folded_ns()) + " in all");
  } else if (profile.origins.size() > 1 || profile.has_history()) {
    parts.push_back(fmt::format("{} from {}", FormatDuration(profile.end_ns - profile.begin_ns),
                                FormatTime(profile.begin_ns)));
  } else {
    parts.push_back(FormatDuration(profile.end_ns - profile.begin_ns));
  }
  if (profile.timed && !profile.of_tasks) parts.push_back(Plural(threads.size(), "thread"));
  if (report.folded_ns() != 0 && !profile.of_tasks) {
    const auto folded = [&](const TotalLedger& ledger) { return report.IsFolded(ledger.thread); };
    parts.back() += fmt::format(", {} idle", FormatCount(std::ranges::count_if(threads, folded)));
  }
  if (const Report* tasks = report.of_tasks(); tasks != nullptr && profile.timed) {
    parts.push_back(TasksText(*tasks));
  }
  return report.terminal().Paragraph(fmt::format("{}", fmt::join(parts, " · ")), Ink::kBold);
}

}  // namespace perfd
