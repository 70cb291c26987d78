#include "cli/views/quality.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/text/overhead.h"

namespace perfd {
namespace {

constexpr std::string_view kNamingWords[] = {"lines", "no lines", "only exported names",
                                             "no names"};
constexpr std::string_view kSheddingWords[] = {"none", "longer-period", "no-wakers",
                                               "no-scheduler"};

struct NameGap {
  ModuleId module{};
  double frames_ns = 0;  // each of its frames, times the time that it was on a stack
  double unnamed_ns = 0;
};

struct Coverage {
  int64_t samples = 0;  // with a stack, as are the next two
  int64_t sampled_ns = 0;
  std::map<Cut, int64_t> cut_samples;
  int64_t lost_ns = 0;
  int64_t unsampled_ns = 0;
  double frames_ns = 0;
  double unnamed_ns = 0;
  std::vector<NameGap> gaps;  // the worst first

  double complete_fraction() const {
    int64_t cut = 0;
    for (const auto& [why, count] : cut_samples) cut += count;
    return 1 - Share(cut, samples);
  }
  double named_fraction() const { return frames_ns == 0 ? 1 : 1 - unnamed_ns / frames_ns; }
};

void MeasureNames(const Report& report, Coverage& coverage) {
  const Tables& tables = report.tables();
  const std::vector<Weight> inclusive = IncludeCallees(tables, report.Stacks());
  std::vector<NameGap> modules(tables.modules.size());
  for (size_t id = 1; id < inclusive.size(); ++id) {
    const Frame& frame = tables[tables.stacks[id].frame];
    NameGap& gap = modules[Index(frame.module)];
    gap.module = frame.module;
    gap.frames_ns += inclusive[id].ns;
    if (frame.function == StringId{}) gap.unnamed_ns += inclusive[id].ns;
  }
  for (const NameGap& gap : modules) {
    coverage.frames_ns += gap.frames_ns;
    coverage.unnamed_ns += gap.unnamed_ns;
    const bool advised = gap.frames_ns > 0 && tables[gap.module].advice != StringId{};
    if (gap.module != ModuleId{} && (gap.unnamed_ns > 0 || advised)) coverage.gaps.push_back(gap);
  }
  std::ranges::stable_sort(coverage.gaps, std::greater(), [](const NameGap& gap) {
    return gap.unnamed_ns + gap.frames_ns / 10;  // a missing line costs less than a missing name
  });
}

Coverage MeasureCoverage(const Report& report) {
  Coverage coverage;
  for (const Sample& sample : report.profile().samples) {
    const Site& site = report.tables()[sample.site];
    if (site.state == State::kLost || site.cut == Cut::kLost) {
      coverage.lost_ns += sample.weight_ns;
    } else if (site.cut == Cut::kUnsampled) {
      coverage.unsampled_ns += sample.weight_ns;
    } else {
      ++coverage.samples;
      coverage.sampled_ns += sample.weight_ns;
      if (site.cut != Cut::kNone) ++coverage.cut_samples[site.cut];
    }
  }
  MeasureNames(report, coverage);
  return coverage;
}

std::string QualityLine(const Report& report, const Coverage& coverage) {
  const Quality& quality = report.profile().quality;
  const int64_t all_ns = coverage.sampled_ns + coverage.unsampled_ns + coverage.lost_ns;
  std::string whole = Percent(coverage.complete_fraction()) + " whole stacks";
  if (coverage.complete_fraction() < 0.99) {
    const auto most = std::ranges::max_element(coverage.cut_samples, {},
                                               [](const auto& entry) { return entry.second; });
    whole += fmt::format(" (cut: {})", Name(most->first));
  }
  std::vector<std::string> parts{
      Plural(coverage.samples, report.profile().timed ? "sample" : "stack"), whole,
      Percent(coverage.named_fraction()) + " named",
      (coverage.lost_ns == 0 ? "0" : FormatDuration(coverage.lost_ns)) + " lost"};
  if (Share(coverage.unsampled_ns, all_ns) >= 0.005) {
    parts.push_back(Percent(Share(coverage.unsampled_ns, all_ns)) + " unsampled");
  }
  if (quality.capacity_ns != 0)
    parts.push_back(OverheadLabel(quality.cost_ns, quality.capacity_ns));
  return fmt::format("{}", fmt::join(parts, " · "));
}

std::string SheddingNote(const Quality& quality) {
  constexpr std::string_view kGivenUp[] = {"", "", ", no wakers",
                                           ", no wakers, and waits unmeasured"};
  return fmt::format("Shed load to stay under --max-overhead: at worst, a sample every {}{}",
                     FormatDuration(quality.longest_period_ns),
                     kGivenUp[Index(quality.worst_shedding)]);
}

std::vector<std::string> QualityNotes(const Report& report, const Coverage& coverage) {
  const Tables& tables = report.tables();
  const Quality& quality = report.profile().quality;
  std::vector<std::string> notes;
  if (quality.worst_shedding != Shedding::kNone) notes.push_back(SheddingNote(quality));
  std::vector<std::string> losses;
  for (const auto& [cause, count] : quality.losses) {
    if (count != 0) losses.push_back(fmt::format("{} ({})", FormatCount(count), cause));
  }
  if (const auto deep = coverage.cut_samples.find(Cut::kTooDeep);
      deep != coverage.cut_samples.end() && Share(deep->second, coverage.samples) >= 0.005) {
    notes.push_back(Plural(deep->second, "stack") +
                    " outgrew the copy; record with a larger --max-stack");
  }
  if (!losses.empty()) notes.push_back(fmt::format("Events dropped: {}", fmt::join(losses, ", ")));

  constexpr size_t kMostNotes = 3;
  const size_t gaps = std::min(coverage.gaps.size(), kMostNotes);
  for (const NameGap& gap : std::span(coverage.gaps).first(gaps)) {
    const Module& module = tables[gap.module];
    const double affected_ns = module.advice == StringId{} ? gap.unnamed_ns : gap.frames_ns;
    if (affected_ns < coverage.frames_ns / 100) continue;
    notes.push_back(
        fmt::format("{}: {}", BaseName(tables[module.path]), NamingAdvice(tables, module)));
  }
  for (const std::string& path : report.sources().Newer()) {
    notes.push_back(path + " is newer than the recording, so its lines may have moved");
  }
  const std::vector<std::string>& notices = report.profile().notices;
  const size_t shown = std::min(notices.size(), report.RowLimit(2 * kMostNotes));
  notes.insert(notes.end(), notices.begin(), notices.begin() + shown);
  if (shown < notices.size()) {
    notes.push_back(Plural(notices.size() - shown, "more notice") + "; --json has them all");
  }
  return notes;
}

}  // namespace

std::string NamingAdvice(const Tables& tables, const Module& module) {
  if (module.advice != StringId{}) return tables[module.advice];
  return std::string(module.naming == Naming::kLines ? "some of its code has no name"
                                                     : kNamingWords[Index(module.naming)]);
}

std::string QualityText(const Report& report) {
  const Coverage coverage = MeasureCoverage(report);
  std::string text = report.terminal().Paragraph(QualityLine(report, coverage));
  for (const std::string& note : QualityNotes(report, coverage)) {
    text += report.terminal().Paragraph(note, Ink::kDim, 2, 2);
  }
  return text;
}

JsonObject QualityJson(const Report& report) {
  const Tables& tables = report.tables();
  const Quality& quality = report.profile().quality;
  const Coverage coverage = MeasureCoverage(report);
  JsonObject cuts;
  for (const auto& [why, count] : coverage.cut_samples) cuts.Integer(Name(why), count);
  JsonObject losses;
  for (const auto& [cause, count] : quality.losses) losses.Integer(cause, count);
  std::vector<std::string> modules;
  for (const NameGap& gap : coverage.gaps) {
    modules.push_back(JsonObject()
                          .Text("module", tables[tables[gap.module].path])
                          .TextOrNull("build_id", tables[tables[gap.module].build_id])
                          .Number("named_fraction", 1 - gap.unnamed_ns / gap.frames_ns)
                          .Text("advice", NamingAdvice(tables, tables[gap.module]))
                          .str());
  }
  std::vector<std::string> notices;
  for (const std::string& notice : report.profile().notices) notices.push_back(JsonString(notice));
  std::vector<std::string> newer;
  for (const std::string& path : report.sources().Newer()) newer.push_back(JsonString(path));
  JsonObject object;
  object.Integer("samples", coverage.samples)
      .Number("complete_fraction", coverage.complete_fraction())
      .Number("named_fraction", coverage.named_fraction())
      .Integer("lost_ns", coverage.lost_ns)
      .Integer("unsampled_ns", coverage.unsampled_ns)
      .Number("overhead_fraction", Share(quality.cost_ns, quality.capacity_ns))
      .Integer("cost_ns", quality.cost_ns)
      .Text("shedding", kSheddingWords[Index(quality.worst_shedding)])
      .Integer("shortest_period_ns", quality.shortest_period_ns)
      .Integer("longest_period_ns", quality.longest_period_ns)
      .Raw("cuts", cuts.str())
      .Raw("losses", losses.str())
      .Raw("missing_names", JsonArray(modules))
      .Raw("newer_sources", JsonArray(newer))
      .Raw("notices", JsonArray(notices));
  return object;
}

}  // namespace perfd
