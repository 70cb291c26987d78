#include "cli/views/quality.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/text/debug_packages.h"
#include "cli/text/matching.h"
#include "cli/text/overhead.h"

namespace perfd {
namespace {

constexpr std::string_view kNamingWords[] = {"some of its code has no name", "no lines",
                                             "only exported names", "no names"};
constexpr std::string_view kSheddingWords[] = {"none", "longer-period", "no-wakers",
                                               "no-scheduler"};

constexpr double kLeastNotedTrapShare = 0.05;

struct NameGap {
  ModuleId module{};
  double frames_ns = 0;  // each of its frames, times the time that it was on a stack
  double unnamed_ns = 0;
};

struct Coverage {
  int64_t samples = 0;  // with a stack, as are the next two
  TotalNs sampled_ns = 0;
  std::map<Cut, int64_t> cut_samples;
  TotalNs running_ns = 0;  // of the selected threads, whatever filters left of it
  TotalNs lost_ns = 0;
  TotalNs unsampled_ns = 0;
  double frames_ns = 0;
  double unnamed_ns = 0;
  std::vector<NameGap> gaps;  // the worst first

  double complete_fraction() const {
    int64_t cut = 0;
    for (const auto& [why, count] : cut_samples) AddCount(cut, count);
    return 1 - Share(cut, samples);
  }
  std::set<FrameKind> kinds;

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
    if (inclusive[id].ns > 0) coverage.kinds.insert(frame.kind);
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
  report.profile().ForEachTotal([&](const Total& total) {
    const Site& site = report.tables()[total.site];
    if (site.state == State::kLost || site.cut == Cut::kLost) {
      coverage.lost_ns += total.weight_ns;
    } else if (site.cut == Cut::kUnsampled) {
      coverage.unsampled_ns += total.weight_ns;
    } else {
      AddCount(coverage.samples, total.samples);
      coverage.sampled_ns += total.weight_ns;
      if (site.cut != Cut::kNone) AddCount(coverage.cut_samples[site.cut], total.samples);
    }
  });
  for (const TotalLedger& ledger : report.profile().ledgers)
    coverage.running_ns += ledger.running_ns;
  MeasureNames(report, coverage);
  return coverage;
}

std::string QualityLine(const Report& report, const Coverage& coverage) {
  const Quality& quality = report.profile().quality;
  const TotalNs all_ns = coverage.sampled_ns + coverage.unsampled_ns + coverage.lost_ns;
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
  if (const Answer* answer = report.answer_if_found(); answer != nullptr && answer->jobs > 0) {
    parts.insert(parts.begin() + 1, answer->exact ? "exact path" : "estimated path");
  }
  if (quality.missing_ns != 0) {
    if (coverage.lost_ns == 0) parts.pop_back();
    parts.push_back(FormatDuration(quality.missing_ns) + " of history missing");
  }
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

// The names and lines of a runtime's own C code do not help with a script whose frames are there.
bool RunsShownScript(const Tables& tables, const Coverage& coverage, ModuleId module) {
  const std::string_view file = BaseName(tables[tables[module].path]);
  const auto shown = [&](FrameKind kind) { return coverage.kinds.contains(kind); };
  return (shown(FrameKind::kJava) && BeginsWithAny(file, {"libjvm.", "libjli.", "libjava."})) ||
         (shown(FrameKind::kJavaScript) && (file == "node" || file.starts_with("libnode."))) ||
         (shown(FrameKind::kRuby) && BeginsWithAny(file, {"ruby", "libruby"})) ||
         (shown(FrameKind::kPhp) && BeginsWithAny(file, {"php", "opcache."}));
}

// Those of the worst few that touch 1% of the frames.
std::vector<ModuleId> GapsWorthANote(const Tables& tables, const Coverage& coverage, size_t few) {
  std::vector<ModuleId> modules;
  for (const NameGap& gap : std::span(coverage.gaps).first(std::min(coverage.gaps.size(), few))) {
    const bool advised = tables[gap.module].advice != StringId{};
    const double affected_ns = advised ? gap.frames_ns : gap.unnamed_ns;
    if (affected_ns >= coverage.frames_ns / 100 && !RunsShownScript(tables, coverage, gap.module))
      modules.push_back(gap.module);
  }
  return modules;
}

std::vector<std::string> QualityNotes(const Report& report, const Coverage& coverage) {
  const Tables& tables = report.tables();
  const Quality& quality = report.profile().quality;
  std::vector<std::string> notes;
  if (quality.worst_shedding != Shedding::kNone) notes.push_back(SheddingNote(quality));
  if (quality.part_time_ns != 0) {
    notes.push_back(fmt::format(
        "Threads switched so often that for {} the scheduler was watched part-time. Totals are "
        "exact; waits under a second are sampled. --max-overhead 100 watches every switch",
        FormatDuration(quality.part_time_ns)));
  }
  if (Share(quality.trap_ns, coverage.running_ns) >= kLeastNotedTrapShare) {
    notes.push_back(fmt::format(
        "The probes on functions slowed the program: at least {} of its running time is theirs. "
        "Trust the counts, not the times, or probe something that is called less often",
        Percent(std::min(Share(quality.trap_ns, coverage.running_ns), 1.0))));
  }
  if (const std::string note = SummaryNote(quality); !note.empty()) notes.push_back(note);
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
  const std::vector<ModuleId> gaps = GapsWorthANote(tables, coverage, kMostNotes);
  const std::map<ModuleId, std::string> advice = NamingAdvice(tables, gaps);
  for (const ModuleId gap : gaps) {
    notes.push_back(fmt::format("{}: {}", BaseName(tables[tables[gap].path]), advice.at(gap)));
  }
  if (!report.options().code.own_paths.empty() && !report.HasOwnCode()) {
    notes.emplace_back("--own matches no code that ran; --view modules lists the files that did");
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

std::string SummaryNote(const Quality& quality) {
  std::vector<std::string_view> parts;
  if (quality.thinned) parts.emplace_back("rare stacks are sampled");
  if (quality.merged_threads != 0) parts.emplace_back("short-lived threads are summed by name");
  if (parts.empty()) return {};
  return fmt::format("To read this much history quickly, {}; --exact reads it all",
                     fmt::join(parts, ", and "));
}

std::map<ModuleId, std::string> NamingAdvice(const Tables& tables,
                                             std::span<const ModuleId> modules) {
  std::vector<std::string> texts = AdviceToPrint(tables, modules);
  std::map<ModuleId, std::string> advice;
  for (size_t i = 0; i < modules.size(); ++i) {
    const Naming naming = tables[modules[i]].naming;
    if (texts[i].empty()) texts[i] = kNamingWords[Index(naming)];
    advice[modules[i]] = std::move(texts[i]);
  }
  return advice;
}

std::vector<std::string> QualityParagraphs(const Report& report) {
  const Coverage coverage = MeasureCoverage(report);
  std::vector<std::string> paragraphs{report.terminal().Paragraph(QualityLine(report, coverage))};
  for (const std::string& note : QualityNotes(report, coverage)) {
    paragraphs.push_back(report.terminal().Paragraph(note, Ink::kDim, 2, 2));
  }
  return paragraphs;
}

std::string QualityText(const Report& report) {
  return fmt::format("{}", fmt::join(QualityParagraphs(report), ""));
}

JsonObject QualityJson(const Report& report) {
  const Tables& tables = report.tables();
  const Quality& quality = report.profile().quality;
  const Coverage coverage = MeasureCoverage(report);
  JsonObject cuts;
  for (const auto& [why, count] : coverage.cut_samples) cuts.Integer(Name(why), count);
  JsonObject losses;
  for (const auto& [cause, count] : quality.losses) losses.Integer(cause, count);
  std::vector<ModuleId> gaps(coverage.gaps.size());
  std::ranges::transform(coverage.gaps, gaps.begin(), &NameGap::module);
  const std::map<ModuleId, std::string> advice = NamingAdvice(tables, gaps);
  std::vector<std::string> modules;
  for (const NameGap& gap : coverage.gaps) {
    modules.push_back(JsonObject()
                          .Text("module", tables[tables[gap.module].path])
                          .TextOrNull("build_id", tables[tables[gap.module].build_id])
                          .Number("named_fraction", 1 - gap.unnamed_ns / gap.frames_ns)
                          .Text("advice", advice.at(gap.module))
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
      .Integer("missing_ns", quality.missing_ns)
      .Integer("trap_ns", quality.trap_ns)
      .Integer("unsampled_ns", coverage.unsampled_ns)
      .Number("overhead_fraction", Share(quality.cost_ns, quality.capacity_ns))
      .Number("busiest_cpu_overhead_fraction", Share(quality.busiest_cost_ns, quality.capacity_ns))
      .Integer("cost_ns", quality.cost_ns)
      .Integer("part_time_ns", quality.part_time_ns)
      .Text("shedding", kSheddingWords[Index(quality.worst_shedding)])
      .Integer("shortest_period_ns", quality.shortest_period_ns)
      .Integer("longest_period_ns", quality.longest_period_ns)
      .Bool("thinned", quality.thinned)
      .Integer("merged_threads", quality.merged_threads)
      .Raw("cuts", cuts.str())
      .Raw("losses", losses.str())
      .Raw("missing_names", JsonArray(modules))
      .Raw("newer_sources", JsonArray(newer))
      .Raw("notices", JsonArray(notices));
  return object;
}

}  // namespace perfd
