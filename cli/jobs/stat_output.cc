#include "cli/jobs/stat_output.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/text/json.h"

namespace perfd {
namespace {

std::string Figure(int64_t value, Quantity quantity) {
  if (quantity == Quantity::kTime) return FormatDuration(value);
  return quantity == Quantity::kSize ? FormatSize(value) : FormatCount(value);
}

std::string FiguresText(const JobSummary& job, bool probed, const Terminal& terminal) {
  const bool repeated = job.runs.size() > 1;
  const JobUsage& mean = job.mean;
  TextTable table({Fit::kLeft, Fit::kRight, Fit::kRight, Fit::kRight, Fit::kRight, Fit::kLeft});
  if (repeated) table.Heading({Plural(job.runs.size(), "run"), "mean", "± σ", "least", "most"});
  for (const UsageField& field : kUsageFields) {
    if (field.needs_probes && !probed) continue;
    std::vector<TextTable::Cell> cells{field.label, Figure(mean.*field.member, field.quantity)};
    if (repeated) {
      const auto [least, most] = std::ranges::minmax(job.runs, {}, field.member);
      for (const int64_t value : {static_cast<int64_t>(job.Deviation(field.member)),
                                  least.*field.member, most.*field.member}) {
        cells.emplace_back(Figure(value, field.quantity), Ink::kDim);
      }
    }
    if (field.needs_probes) {
      const double share =
          Share(mean.*field.member, mean.running_ns + mean.runnable_ns + mean.blocked_ns);
      cells.resize(5, "");
      cells.emplace_back(fmt::format("{:>5} {}", Percent(share), Bar(share, 20)));
    }
    table.Add(std::move(cells));
  }
  return table.Render(terminal);
}

std::string AdviceText(const JobSummary& job) {
  const int64_t memory_bytes = job.SuggestedMemoryBytes();
  return fmt::format(
      "Ask a batch scheduler for {} and {} (in Slurm: --cpus-per-task={} --mem={}M).{}",
      Plural(job.SuggestedCores(), "core"), FormatSize(memory_bytes), job.SuggestedCores(),
      memory_bytes >> 20,
      job.IsShortOfCores() ? " Its threads queued for these cores, so it may use more: try "
                             "`perfd-ctl scale` on a larger machine."
                           : "");
}

template <class Value>
JsonObject FieldsJson(bool probed, Value value) {
  JsonObject object;
  for (const UsageField& field : kUsageFields) {
    if (field.needs_probes && !probed) {
      object.Raw(field.key, "null");
    } else {
      object.Integer(field.key, value(field.member));
    }
  }
  return object;
}

JsonObject UsageJson(const JobUsage& usage, bool probed) {
  return FieldsJson(probed, [&](auto member) { return usage.*member; });
}

}  // namespace

std::string StatText(const JobSummary& job, bool probed, const Terminal& terminal) {
  const std::string verdict =
      fmt::format("It took {}, and kept {:.2f} of its {} busy: a CPU efficiency of {}.",
                  FormatDuration(job.mean.wall_ns), job.cores_used(), Plural(job.cores, "core"),
                  Percent(job.cpu_efficiency()));
  return fmt::format("{}\n{}\n{}", terminal.Paragraph(verdict, Ink::kBold),
                     FiguresText(job, probed, terminal), terminal.Paragraph(AdviceText(job)));
}

std::string StatJson(const JobSummary& job, bool probed, int exit_status) {
  std::vector<std::string> runs;
  runs.reserve(job.runs.size());
  for (const JobUsage& run : job.runs) runs.push_back(UsageJson(run, probed).str());
  std::vector<std::string> warnings = job.Warnings();
  std::ranges::transform(warnings, warnings.begin(), JsonString);
  const auto deviation = [&](auto member) { return std::llround(job.Deviation(member)); };
  return UsageJson(job.mean, probed)
             .Integer("cores", job.cores)
             .Number("cores_used", job.cores_used())
             .Number("cpu_efficiency", job.cpu_efficiency())
             .Integer("suggested_cores", job.SuggestedCores())
             .Integer("suggested_memory_bytes", job.SuggestedMemoryBytes())
             .Integer("exit_status", exit_status)
             .Raw("warnings", JsonArray(warnings))
             .Raw("standard_deviation", FieldsJson(probed, deviation).str())
             .Raw("runs", JsonArray(runs, ",\n"))
             .str() +
         "\n";
}

}  // namespace perfd
