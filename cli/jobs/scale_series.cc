#include "cli/jobs/scale_series.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "base/units.h"
#include "cli/jobs/cpus.h"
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
  int count = 0;
  if (std::from_chars(text.begin(), text.end(), count).ptr == text.end() && count > 0) return count;
  return absl::FailedPreconditionError(
      fmt::format("its label {0}={1} is not a count; record with --label {0}=N", key, text));
}

// From the first sample to the last, since a recording starts before its command.
int64_t WallNs(const Profile& profile) {
  int64_t begin_ns = profile.end_ns;
  int64_t end_ns = profile.begin_ns;
  for (const Sample& sample : profile.samples) {
    begin_ns = std::min(begin_ns, sample.time_ns);
    end_ns = std::max(end_ns, sample.time_ns + sample.weight_ns);
  }
  return std::min(end_ns, profile.end_ns) - std::max(begin_ns, profile.begin_ns);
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
  for (auto& [count, runs] : usages) {
    std::ranges::sort(runs, {}, &JobUsage::wall_ns);
    series.points[count].wall_ns =
        std::midpoint(runs[(runs.size() - 1) / 2].wall_ns, runs[runs.size() / 2].wall_ns);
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
    const int64_t wall_ns = WallNs(profile);
    if (!profile.timed || wall_ns <= 0) {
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
      point->wall_ns = std::max(point->wall_ns, wall_ns);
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
