#include "cli/views/diagnosis.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/text/columns.h"
#include "cli/views/flat.h"

namespace perfd {
namespace {

constexpr size_t kNamesDiagnosed = 20;
constexpr size_t kExampleFrames = 10;
constexpr size_t kNameColumnsInProse = 70;

// By Resource.
constexpr std::string_view kDoings[kResources] = {"computing",
                                                  "waiting for the disk",
                                                  "waiting for the network",
                                                  "waiting for a lock",
                                                  "waiting on a pipe",
                                                  "waiting in poll or epoll",
                                                  "sleeping",
                                                  "waiting for a child",
                                                  "getting or waiting for memory",
                                                  "stopped",
                                                  "waiting for other reasons",
                                                  "waiting for a CPU"};

std::string ConclusionText(const Diagnosis& diagnosis) {
  switch (diagnosis.verdict) {
    case Verdict::kExplained:
      return fmt::format(
          "On operations that it did not learn from, this tells slow from fast "
          "with {} accuracy (50% is chance).",
          Percent(diagnosis.score.Accuracy()));
    case Verdict::kTooFew:
      return fmt::format("No cause is named: there are too few operations. Record at least {}.",
                         kFewestOperations);
    case Verdict::kTooFewSlow:
      return "No cause is named: too few operations are slow. " +
             (diagnosis.better_k > 0
                  ? fmt::format("Try -k {:.2g}, which takes in the moderately slow ones.",
                                diagnosis.better_k)
                  : fmt::format("Record until {} are, or see them with `perfd-ctl report --slow`.",
                                kFewestSlowOperations));
    case Verdict::kUniform:
      return "No cause is named: the operations all take about as long. `perfd-ctl report --span "
             "NAME` shows where that time goes.";
    case Verdict::kChance:
      return fmt::format(
          "No cause is named: no function's time tells slow from fast beyond chance "
          "({} accuracy on held-out operations). Record more of them, or raise -F if "
          "they last only a few samples.",
          Percent(diagnosis.score.Accuracy()));
    case Verdict::kSlight:
      return "No cause is named: what differs is no more than ordinary jitter. `perfd-ctl report "
             "--slow` shows the slow operations.";
  }
  return "";
}

std::string ExampleText(const Report& report, std::string_view kind, SiteId example) {
  if (example == SiteId{}) return "";
  const Tables& tables = report.tables();
  const Site& site = tables[example];
  std::string state = DoingLabel(tables, site);
  if (const std::string subject = SubjectLabel(tables, site); !subject.empty()) {
    state += " " + KeepEnd(subject, 60);
  }
  if (site.waker == WakerKind::kThread) {
    state += ", woken by " + ThreadLabel(tables, site.waker_thread);
    const FrameId place = tables[report.PlaceOf(site.waker_stack)].frame;
    if (place != FrameId{})
      state += " at " + ShortName(FunctionLabel(tables, tables[place]), 40) + " " +
               LocationLabel(tables, tables[place]);
  }
  // Of what lies beneath the place that stands for the stack, only the first call is shown.
  const StackId place = report.PlaceOf(site.stack);
  StackId stack = site.stack;
  while (stack != place && tables[stack].callers != place) stack = tables[stack].callers;
  TextTable table({Fit::kName, Fit::kLeft, Fit::kKeepStart});
  for (size_t shown = 0; stack != StackId{}; stack = tables[stack].callers, ++shown) {
    const FrameId id = tables[stack].frame;
    if (shown > 0 && tables[tables[id].function].starts_with("__libc_start")) break;
    if (shown == kExampleFrames) {
      table.Add({{"     …", Ink::kDim}});
      break;
    }
    const std::string location = LocationLabel(tables, tables[id]);
    const Ink ink = report.IsOwn(id) ? Ink::kPlain : Ink::kDim;
    table.Add({{"     " + FunctionLabel(tables, tables[id]), ink},
               {location.empty() ? ModuleLabel(tables, tables[id]) : location, ink},
               {report.SourceLine(id), Ink::kDim}});
  }
  return report.terminal().Paragraph(fmt::format("A {} one, {}", kind, state), InkOf(site.state), 3,
                                     2) +
         table.Render(report.terminal());
}

std::string FindingText(const Report& report, const Diagnosis& diagnosis, size_t index) {
  const Finding& finding = diagnosis.findings[index];
  const Terminal& terminal = report.terminal();
  const std::string function = ShortName(finding.function, kNameColumnsInProse);
  const std::string_view doing = kDoings[Index(finding.resource)];
  const std::string usual =
      finding.in_function.fast_ns == 0
          ? "a fast one usually has no sample in it"
          : "it takes " + FormatDuration(finding.in_function.fast_ns) + " in a fast one";
  const bool handed_over = !finding.handed_over_by.empty();
  std::string story = fmt::format(
      "In {} of the {} slow operations {} takes {}, with {} of that spent {}; {}.",
      FormatCount(finding.explained), FormatCount(diagnosis.slow),
      handed_over ? ShortName(finding.handed_over_by, kNameColumnsInProse) : "it",
      FormatDuration(finding.in_function.slow_ns), FormatDuration(finding.on_resource.slow_ns),
      handed_over ? "waiting for that" : doing, usual);
  if (const std::optional<OtherThread>& other = finding.behind) {
    story += fmt::format(" Meanwhile {}, on another thread ({}), is {}.",
                         ShortName(other->function, kNameColumnsInProse),
                         KeepStart(ThreadLabel(report.tables(), other->thread), 32),
                         kDoings[Index(other->resource)]);
  }
  std::string rules = "Slow when " + finding.rule + ".";
  if (!finding.resource_rule.empty()) {
    rules += fmt::format(" The function is slow when {} ({} accuracy).", finding.resource_rule,
                         Percent(finding.resource_accuracy));
  }
  return "\n" +
         terminal.Paragraph(fmt::format("{}. {} is {}", index + 1, function, doing), Ink::kBold, 0,
                            3) +
         terminal.Paragraph(story, Ink::kPlain, 3) + terminal.Paragraph(rules, Ink::kPlain, 3) +
         ExampleText(report, "slow", finding.slow_example) +
         ExampleText(report, "fast", finding.fast_example);
}

std::string ExampleJson(const Tables& tables, SiteId example) {
  std::vector<std::string> frames;
  for (const FrameId frame : tables.FramesOf(tables[example].stack)) {
    frames.push_back(FrameJson(tables, frame).str());
  }
  return JsonArray(frames);
}

std::string FindingJson(const Tables& tables, const Diagnosis& diagnosis, const Finding& finding) {
  std::string behind = "null";
  if (const std::optional<OtherThread>& other = finding.behind) {
    behind = JsonObject()
                 .Text("function", other->function)
                 .Text("resource", Name(other->resource))
                 .Text("thread", ThreadLabel(tables, other->thread))
                 .Raw("stack", ExampleJson(tables, other->example))
                 .str();
  }
  return JsonObject()
      .Text("function", finding.function)
      .Text("resource", Name(finding.resource))
      .Text("rule", finding.rule)
      .Number("accuracy", diagnosis.score.Accuracy())
      .Text("operation", diagnosis.name)
      .Integer("explained", finding.explained)
      .Integer("slow_ns", finding.in_function.slow_ns)
      .Integer("fast_ns", finding.in_function.fast_ns)
      .TextOrNull("resource_rule", finding.resource_rule)
      .Number("resource_accuracy", finding.resource_accuracy)
      .TextOrNull("detail", tables[tables[finding.slow_example].detail])
      .Raw("other_thread", behind)
      .TextOrNull("handed_over_by", finding.handed_over_by)
      .Raw("slow_stack", ExampleJson(tables, finding.slow_example))
      .Raw("fast_stack", ExampleJson(tables, finding.fast_example))
      .str();
}

}  // namespace

std::string DiagnosisText(const Report& report, const std::vector<Diagnosis>& diagnoses) {
  const Terminal& terminal = report.terminal();
  std::string text;
  const size_t shown = std::min(diagnoses.size(), kNamesDiagnosed);
  for (const Diagnosis& diagnosis : std::span(diagnoses).first(shown)) {
    std::string heading =
        fmt::format("{} · {} · {} slow (over {})", KeepStart(diagnosis.name, kNameColumnsInProse),
                    Plural(diagnosis.operations, "operation"), FormatCount(diagnosis.slow),
                    FormatDuration(diagnosis.threshold_ns));
    if (diagnosis.slow > 0) {
      heading +=
          fmt::format(" · typically {} against {}", FormatDuration(diagnosis.latency.slow_ns),
                      FormatDuration(diagnosis.latency.fast_ns));
    }
    text += (text.empty() ? "" : "\n") + terminal.Paragraph(heading, Ink::kBold);
    for (size_t i = 0; i < diagnosis.findings.size(); ++i) {
      text += FindingText(report, diagnosis, i);
    }
    text +=
        (diagnosis.findings.empty() ? "" : "\n") + terminal.Paragraph(ConclusionText(diagnosis));
  }
  if (shown < diagnoses.size()) {
    text += "\n" + terminal.Paragraph(
                       fmt::format("{} more names; choose with --span", diagnoses.size() - shown),
                       Ink::kDim);
  }
  return text;
}

std::string DiagnosisJson(const Report& report, const std::vector<Diagnosis>& diagnoses) {
  int64_t operations = 0;
  int64_t slow = 0;
  std::vector<std::string> names;
  std::multimap<double, std::string, std::greater<>> by_cost;
  for (const Diagnosis& diagnosis : diagnoses) {
    operations += diagnosis.operations;
    slow += diagnosis.slow;
    names.push_back(JsonObject()
                        .Text("name", diagnosis.name)
                        .Integer("operations", diagnosis.operations)
                        .Integer("slow", diagnosis.slow)
                        .Integer("threshold_ns", diagnosis.threshold_ns)
                        .Text("verdict", kVerdictNames[Index(diagnosis.verdict)])
                        .str());
    for (const Finding& finding : diagnosis.findings) {
      by_cost.emplace(finding.cost_ns(), FindingJson(report.tables(), diagnosis, finding));
    }
  }
  std::vector<std::string> findings;
  findings.reserve(by_cost.size());
  for (const auto& [cost_ns, finding] : by_cost) findings.push_back(finding);
  return JsonObject()
             .Integer("operations", operations)
             .Integer("slow", slow)
             .Raw("names", JsonArray(names, ",\n"))
             .Raw("findings", JsonArray(findings, ",\n"))
             .str() +
         "\n";
}

}  // namespace perfd
