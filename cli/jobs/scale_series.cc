#include "cli/jobs/scale_series.h"

#include <algorithm>
#include <numeric>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "base/numbers.h"
#include "base/units.h"
#include "cli/jobs/cpus.h"
#include "cli/jobs/interference.h"
#include "cli/jobs/job_summary.h"
#include "cli/source/files.h"

namespace perfd {
namespace {

constexpr int kScaleFrequencyHz = 499;

absl::StatusOr<Report> ReportOn(const Source& source, const CodeOptions& code) {
  const ReportOptions options{.code = code};
  PERFD_ASSIGN(Profile profile, RunQuery(source, {.needs = ReportNeeds(options, Instants::kAll)}));
  return Report(std::move(profile), options);
}

absl::StatusOr<JobUsage> RunOnce(const ScalePlan& plan, std::span<const int> cpus,
                                 JobRunner& runner, ScalePoint& point) {
  Job job{.arguments = plan.arguments,
          .cpus = {cpus.begin(), cpus.end()},
          .sets_thread_count = true,
          .output_to_stderr = true,
          .frequency_hz = kScaleFrequencyHz};
  for (std::string& word : job.arguments) {
    absl::StrReplaceAll({{"{cores}", std::to_string(cpus.size())}}, &word);
  }
  JobRun run;
  // With no filters, a query reads its source only once.
  const Source job_source{
      [&](const ReadRequest&, const BatchVisitor& visit) -> absl::StatusOr<Warnings> {
        PERFD_ASSIGN(run, runner.Run(job, visit));
        return Warnings();
      }};
  PERFD_ASSIGN(const Report report, ReportOn(job_source, plan.code));
  PERFD_TRY(run.exec_error);
  const std::string cores = Plural(cpus.size(), "core");
  if (run.status != 0) {
    return absl::AbortedError(fmt::format(
        "the command exited with status {} on {}; only runs that succeed can be compared",
        run.status, cores));
  }
  plan.say(fmt::format("{}: {}", cores, FormatDuration(run.usage.wall_ns)));
  if (runner.probes().ok()) point.Add(ShareWallTime(report));
  return run.usage;
}

// 0 if it has no such label.
absl::StatusOr<int> CountInLabel(const Tables& tables, std::string_view key) {
  std::set<std::string_view> values;
  for (const Process& process : tables.processes) {
    for (const auto& [name, value] : process.labels) {
      if (tables[name] == key) values.insert(tables[value]);
    }
  }
  if (values.empty()) return 0;
  if (values.size() > 1) {
    return absl::FailedPreconditionError(
        fmt::format("it has several values of {}; give each run as a file of its own", key));
  }
  const std::string_view text = *values.begin();
  if (const int count = NumberIn<int>(text).value_or(0); count > 0) return count;
  return absl::FailedPreconditionError(
      fmt::format("its label {0}={1} is not a count; record with --label {0}=N", key, text));
}

int64_t MedianNs(std::vector<int64_t> times_ns) {
  std::ranges::sort(times_ns);
  return std::midpoint(times_ns[(times_ns.size() - 1) / 2], times_ns[times_ns.size() / 2]);
}

void TakeMedians(const std::vector<JobUsage>& runs, int cores, ScalePoint& point) {
  std::vector<int64_t> walls_ns;
  std::vector<int64_t> undelayed_ns;
  for (const JobUsage& run : runs) {
    walls_ns.push_back(run.wall_ns);
    undelayed_ns.push_back(run.wall_ns - LongestDelayNs(run, cores));
  }
  point.wall_ns = MedianNs(std::move(walls_ns));
  point.delay_ns = std::max<int64_t>(point.wall_ns - MedianNs(std::move(undelayed_ns)), 0);
}

// The CPUs that a recorded run could use. `labelled` is 0 if it does not say.
int UsableCores(const Profile& profile, int labelled) {
  int cpus = 0;
  for (const Origin& origin : profile.origins) cpus = std::max(cpus, origin.cpus);
  return labelled != 0 ? labelled : std::max(cpus, 1);
}

// A run lasts as long as its longest part, with other work or without.
void AddPart(const JobUsage& part, int cores, ScalePoint& point) {
  const int64_t undelayed_ns =
      std::max(point.wall_ns - point.delay_ns, part.wall_ns - LongestDelayNs(part, cores));
  point.wall_ns = std::max(point.wall_ns, part.wall_ns);
  point.delay_ns = point.wall_ns - undelayed_ns;
}

}  // namespace

absl::StatusOr<ScaleSeries> RunSeries(const ScalePlan& plan, JobRunner& runner) {
  PERFD_ASSIGN(const std::vector<int> cpus, AllowedCpus());
  if (*plan.counts.rbegin() > std::ssize(cpus)) {
    return absl::InvalidArgumentError(fmt::format(
        "--cores asks for {}, and only {} can be used here; ask for fewer, or give recordings "
        "from a larger machine",
        *plan.counts.rbegin(), Plural(cpus.size(), "core")));
  }
  ScaleSeries series;
  std::map<int, std::vector<JobUsage>> usages;
  // Round by round, so that drift in the machine favours no count.
  for (int64_t round = 0; round < plan.repeats; ++round) {
    for (const int count : plan.counts) {
      PERFD_ASSIGN(usages[count].emplace_back(),
                   RunOnce(plan, std::span(cpus).first(count), runner, series.points[count]));
    }
  }
  for (const auto& [count, runs] : usages) {
    TakeMedians(runs, count, series.points[count]);
    for (const std::string& warning : JobSummary(runs, count).Warnings()) {
      plan.warn(fmt::format("on {}, {}", Plural(count, "core"), warning));
    }
  }
  return series;
}

absl::StatusOr<ScaleSeries> LoadSeries(const std::vector<std::string>& paths,
                                       const CodeOptions& code,
                                       const std::function<void(std::string_view)>& warn) {
  ScaleSeries choices[] = {{"core"}, {"node"}};
  for (const std::string& path : paths) {
    PERFD_ASSIGN(const Report report, ReportOn(FileSource({path}), code));
    const Profile& profile = report.profile();
    for (const std::string& warning : profile.warnings) warn(warning);
    const int cores = UsableCores(profile, CountInLabel(profile.tables(), "cores").value_or(0));
    const JobUsage usage = RecordedUsage(profile, cores);
    if (!profile.timed || usage.wall_ns <= 0) {
      return absl::FailedPreconditionError(path + " has no timed samples; give recordings");
    }
    std::vector<ScalePoint*> points;
    for (ScaleSeries& series : choices) {
      const absl::StatusOr<int> count = CountInLabel(profile.tables(), series.unit + "s");
      PERFD_TRY(WithContext(count.status(), path));
      if (*count != 0) points.push_back(&series.points[*count]);
    }
    if (points.empty()) {
      return absl::FailedPreconditionError(
          path + " does not say how large its run was; record with --label cores=N or nodes=N");
    }
    const WallShares shares = ShareWallTime(report);
    for (ScalePoint* point : points) {
      AddPart(usage, cores, *point);
      point->Add(shares);
    }
  }
  for (ScaleSeries& series : choices) {
    int labelled = 0;
    for (const auto& [count, point] : series.points) labelled += point.profiles;
    if (series.points.size() > 1 && labelled == std::ssize(paths)) return std::move(series);
  }
  return absl::FailedPreconditionError(
      "there is nothing to compare; give recordings that all have the label cores, or all nodes, "
      "with at least two values");
}

}  // namespace perfd
