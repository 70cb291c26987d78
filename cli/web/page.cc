#include "cli/web/page.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "base/units.h"
#include "cli/views/views.h"
#include "cli/web/base_profile.h"
#include "cli/web/findings.h"
#include "cli/web/lanes.h"
#include "cli/web/shell.h"
#include "cli/web/sites.h"

namespace perfd {
namespace {

constexpr size_t kPageColumns = 110;

std::string PageTitle(const Profile& profile) {
  const std::string title = TargetLabel(profile.origins);
  return title.empty() ? "profile" : title;
}

std::string FactsJson(const Profile& profile) {
  std::vector<std::string> facts;
  const auto add = [&](const std::string& fact) { facts.push_back(JsonString(fact)); };
  if (profile.origins.size() == 1 && !profile.origins[0].host.empty()) add(profile.origins[0].host);
  if (profile.end_ns != 0) {
    add(FormatTime(profile.begin_ns));
    add(FormatDuration(profile.end_ns - profile.begin_ns));
  }
  return JsonArray(facts);
}

}  // namespace

ReportOptions PageOptions(const CodeOptions& code) {
  return {.code = code, .terminal = {.columns = kPageColumns}};
}

Needs PageNeeds() {
  Needs needs = ViewNeeds(kViews[0], {});
  needs.shows_samples = true;
  needs.events = false;
  return needs;
}

std::string ProfileJson(const Report& report, const Report* base) {
  const Profile& profile = report.profile();
  CodeTables code;
  PageSites sites(code, /*with_details=*/base == nullptr);
  PageSites::Importer import(report, sites, /*is_base=*/false);
  const PageLanes lanes(report);

  JsonObject data;
  data.Text("title", PageTitle(profile)).Raw("facts", FactsJson(profile));
  data.Integer("beginUs", profile.begin_ns / kMicrosecond).Bool("hasTasks", profile.has_tasks);
  data.Merge(lanes.Json(std::ref(import)));
  std::vector<PageSection> sections = SectionsOf(report);
  if (base == nullptr) {
    data.Raw("base", "null");
  } else {
    const BaseProfile compared(*base, report);
    data.Raw("base", compared.Json(lanes, sites, code)
                         .Text("title", PageTitle(base->profile()))
                         .Raw("facts", FactsJson(base->profile()))
                         .str());
    sections.push_back({"changes", "Changes", compared.Text()});
  }
  data.Merge(FindingsJson(report, sections, import.code()));
  return data.Merge(sites.Json()).Merge(code.Json(report.sources())).str();
}

absl::Status WritePage(const Report& report, const Report* base, const ByteSink& sink) {
  const std::string json = ProfileJson(report, base);
  PERFD_TRY(sink(kPageBeforeProfile));
  // Without '<', no name can end the element that holds the profile.
  PERFD_TRY(sink(absl::StrReplaceAll(json, {{"<", "\\u003c"}})));
  return sink(kPageAfterProfile);
}

std::string ServedPage() {
  return absl::StrReplaceAll(kPageBeforeProfile, {{"connect-src 'none'", "connect-src 'self'"}}) +
         kPageAfterProfile;
}

}  // namespace perfd
