#include "cli/web/findings.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "cli/analysis/locks.h"
#include "cli/views/cause_text.h"
#include "cli/views/path.h"
#include "cli/views/quality.h"
#include "cli/views/verdict.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

constexpr size_t kPageCauses = 5;

std::string AsOneLine(const std::string& paragraph) {
  return JsonString(
      absl::StrJoin(absl::StrSplit(paragraph, absl::ByAnyChar(" \n"), absl::SkipEmpty()), " "));
}

std::string CausesJson(const Report& report, CodeTables::Importer& import) {
  if (report.whole().ns == 0 || report.findings().IsOfTasks(report.profile())) return "[]";
  const Answer& answer = report.answer();
  const TotalNs all_ns = answer.CausesNs();
  const CauseWords words(report);
  std::vector<std::string> rows;
  for (const Cause& cause : answer.causes) {
    const double share = Share(cause.ns(), all_ns);
    if (rows.size() == kPageCauses || share < kLeastCauseShown) break;
    rows.push_back(
        JsonObject()
            .Text("text", words.Phrase(cause))
            .Integer("ns", cause.ns())
            .Number("share", share)
            .Integer("frame", cause.frames.empty() ? 0 : import.ImportFrame(cause.frames.front()))
            .str());
  }
  return JsonArray(rows);
}

}  // namespace

std::vector<PageSection> SectionsOf(const Report& report) {
  std::vector<PageSection> sections;
  if (report.whole().ns == 0) return sections;
  const auto add = [&](std::string id, std::string title, const absl::StatusOr<ViewOutput>& view) {
    if (view.ok()) sections.push_back({std::move(id), std::move(title), view->text});
  };
  const auto waits = [&](const SiteWeight& entry) {
    return report.tables()[entry.site].state != State::kRunning;
  };
  if (!report.answer().causes.empty()) add("causes", "Causes", PathView(report));
  if (std::ranges::any_of(SitesWithWeight(report.sites()), waits))
    add("waits", "Waits", WaitsView(report));
  if (!FindLocks(report).empty()) add("locks", "Locks", LocksView(report));
  if (report.of_tasks() != nullptr) add("tasks", "Tasks", TasksView(*report.of_tasks()));
  if (report.profile().has_instants()) add("memory", "Memory", MemoryView(report));
  return sections;
}

JsonObject FindingsJson(const Report& report, const std::vector<PageSection>& sections,
                        CodeTables::Importer& import) {
  std::vector<std::string> shown;
  shown.reserve(sections.size());
  for (const auto& [id, title, text] : sections) {
    shown.push_back(JsonObject().Text("id", id).Text("title", title).Text("text", text).str());
  }
  JsonObject findings;
  findings.Raw("verdict", VerdictJson(report).str()).Raw("causes", CausesJson(report, import));
  findings.Text("causesTitle", CausesTitle(report.answer()));

  const std::vector<std::string> quality = QualityParagraphs(report);
  std::vector<std::string> notices;
  std::ranges::transform(report.profile().warnings, std::back_inserter(notices), AsOneLine);
  std::ranges::transform(std::span(quality).subspan(1), std::back_inserter(notices), AsOneLine);
  return findings.Raw("sections", JsonArray(shown))
      .Raw("quality", AsOneLine(quality.front()))
      .Raw("notices", JsonArray(notices));
}

}  // namespace perfd
