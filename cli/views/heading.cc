#include "cli/views/heading.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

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

}  // namespace

std::string HeadingText(const Report& report) {
  const Profile& profile = report.profile();
  const std::vector<TotalLedger> threads = SelectedLedgers(profile);
  std::vector<std::string> parts{SubjectText(report, threads)};
  if (!profile.timed) {
    parts.push_back(FormatDuration(report.whole().ns + report.folded_ns()) + " in all");
  } else if (profile.origins.size() > 1 ||
             std::ranges::any_of(profile.origins, &Origin::continuous)) {
    parts.push_back(fmt::format("{} from {}", FormatDuration(profile.end_ns - profile.begin_ns),
                                FormatTime(profile.begin_ns)));
  } else {
    parts.push_back(FormatDuration(profile.end_ns - profile.begin_ns));
  }
  if (profile.timed) parts.push_back(Plural(threads.size(), "thread"));
  if (report.folded_ns() != 0) {
    const auto folded = [&](const TotalLedger& ledger) { return report.IsFolded(ledger.thread); };
    parts.back() += fmt::format(", {} idle", FormatCount(std::ranges::count_if(threads, folded)));
  }
  return report.terminal().Paragraph(fmt::format("{}", fmt::join(parts, " · ")), Ink::kBold);
}

}  // namespace perfd
