#include "cli/commands/source.h"

#include <algorithm>
#include <filesystem>

#include "cli/fleet/selection.h"
#include "cli/source/files.h"
#include "cli/source/fleet.h"
#include "cli/source/history.h"

namespace perfd {

void ProfileSource::Declare(Flags& flags) {
  flags.Texts("SOURCE", "FILE", &files,
              "Recordings, pprof or folded files (default: perfd.data; with --since, the history)");
  DeclareOptions(flags);
}

void ProfileSource::DeclareOptions(Flags& flags) {
  DeclareFilters(flags, filters);
  flags.Duration("--count-unit", &count_ns_, "What 1 stands for in a folded file (default: 1us)");
  flags.Switch("--exact", &exact_, "Read every sample of history, and none of its roll-ups");
  flags.Integer("--max-samples", "N", &max_samples, 1, int64_t{1} << 31,
                "The most samples to hold where their times matter (default: 2 million of "
                "history, 60 million of files)");
  flags.Text("--fleet", "URL", &fleet_url,
             "Ask this ClickHouse server; in place of files give labels (version=41) or a period "
             "(2h..1h)");
  DeclareServiceFilter(flags, filters);
  DeclareFleetOptions(flags, fleet_options);
}

// Each kind of source is one branch here.
absl::StatusOr<OpenSource> ProfileSource::Open(const Invocation& invocation) const {
  if (!fleet_url.empty()) {
    Filters selected = filters;
    for (const std::string& selector : files) PERFD_TRY(ApplySelector(selector, selected));
    PERFD_ASSIGN(Source fleet, FleetSource(fleet_url, fleet_options, selected));
    return OpenSource{std::move(fleet), StackEditsOf(selected)};
  }
  if (files.empty() && AsksForHistory(filters)) {
    PERFD_ASSIGN(Source history,
                 HistorySource({invocation.socket, invocation.standalone}, filters));
    return OpenSource{std::move(history), filters};
  }
  return OpenSource{FileSource(Paths(), std::max<int64_t>(count_ns_, 1)), filters};
}

absl::StatusOr<Profile> ProfileSource::Load(const Invocation& invocation, Needs needs) const {
  PERFD_ASSIGN(const OpenSource open, Open(invocation));
  return Load(open, std::move(needs));
}

absl::StatusOr<Profile> ProfileSource::Load(const OpenSource& open, Needs needs) const {
  PERFD_ASSIGN(Profile profile, Run(open, std::move(needs)));
  for (const std::string& warning : profile.warnings) Warn(warning);
  return profile;
}

absl::StatusOr<Profile> ProfileSource::Run(const OpenSource& open, Needs needs) const {
  return RunQuery(open.source, {open.filters, std::move(needs), exact_, max_samples});
}

absl::StatusOr<Report> ProfileSource::RunReport(const Invocation& invocation, Needs needs,
                                                const ReportOptions& options) const {
  PERFD_ASSIGN(OpenSource open, Open(invocation));
  needs.may_read_again = needs.causes;
  PERFD_ASSIGN(Profile profile, Run(open, needs));
  Report report(std::move(profile), options);
  if (!needs.causes || !report.profile().has_tasks) return report;
  const bool of_tasks = report.profile().of_tasks;
  open.filters.tasks = of_tasks ? TaskChoice::kThreads : TaskChoice::kTasksAlone;
  needs = ReportNeeds(options, Instants::kOfWakers);
  needs.causes = of_tasks;
  PERFD_ASSIGN(Profile twin, Run(open, needs));
  report.SetTwin(std::move(twin));
  return report;
}

std::vector<std::string> ProfileSource::Paths() const {
  if (!fleet_url.empty()) return {};
  if (files.empty() && !AsksForHistory(filters)) return {kDefaultSource};
  return files;
}

bool ProfileSource::Reads(const std::string& path) const {
  return std::ranges::any_of(Paths(), [&](const std::string& file) {
    std::error_code missing;
    return std::filesystem::equivalent(file, path, missing);
  });
}

}  // namespace perfd
