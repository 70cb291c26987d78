#include "cli/web/page.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "base/units.h"
#include "cli/analysis/aggregate.h"
#include "cli/text/labels.h"
#include "cli/text/overhead.h"
#include "cli/web/code_tables.h"
#include "cli/web/column.h"
#include "cli/web/lanes.h"
#include "cli/web/shell.h"

namespace perfd {
namespace {

std::string WakerName(const Tables& tables, const Site& site) {
  if (site.waker_thread != ThreadId{}) return ThreadLabel(tables, site.waker_thread);
  return std::string(Name(site.waker));
}

// Without the kernel's way from the system call to the scheduler, so that the waker's code shows.
StackId WakerStack(const Tables& tables, const Site& site) {
  for (StackId at = site.waker_stack; tables[tables[at].frame].kind == FrameKind::kKernel;
       at = tables[at].callers) {
    if (tables[tables[at].frame].role == FrameRole::kSystemCall) return at;
  }
  return site.waker_stack;
}

// `sites` and `wakers` of Profile in page/data.js.
class PageSites {
 public:
  // Files, peers and addresses differ from run to run, so a comparison does without them.
  PageSites(CodeTables& code, bool with_details) : code_(code), with_details_(with_details) {}

  uint32_t Add(const Tables& tables, const Site& site, CodeTables::Importer& import,
               int64_t base_ns) {
    uint32_t stack = import(site.stack);
    if (site.state == State::kBlocked || site.state == State::kRunnable) {
      const bool detailed =
          with_details_ && site.state == State::kBlocked && site.detail != StringId{};
      stack = code_.AddWait(stack,
                            DoingLabel(tables, site) + (detailed ? " " + tables[site.detail] : ""));
    }
    stacks_.Add(stack);
    states_.Add(Index(site.state));
    wakers_.Add(waker_names_(WakerName(tables, site)));
    waker_stacks_.Add(import(WakerStack(tables, site)));
    base_ns_.Add(base_ns);
    return stacks_.size() - 1;
  }

  JsonObject Json() const {
    std::vector<std::string> names;
    for (const std::string& name : waker_names_.rows()) names.push_back(JsonString(name));
    JsonObject sites;
    sites.Raw("stack", stacks_.Json()).Raw("state", states_.Json()).Raw("baseNs", base_ns_.Json());
    sites.Raw("waker", wakers_.Json()).Raw("wakerStack", waker_stacks_.Json());
    return JsonObject().Raw("sites", sites.str()).Raw("wakers", JsonArray(names));
  }

 private:
  CodeTables& code_;
  bool with_details_;
  Numbering<std::string> waker_names_;
  PageColumn stacks_;
  PageColumn states_;
  PageColumn wakers_;
  PageColumn waker_stacks_;
  PageColumn base_ns_;
};

// The name, and the variance that each nanosecond of sampled time brings.
JsonObject Identity(const Profile& profile) {
  std::string title = profile.origins.empty() ? "" : profile.origins[0].target;
  if (title.empty()) title = "profile";
  if (profile.origins.size() > 1) title += fmt::format(" and {} more", profile.origins.size() - 1);
  Weight sampled;
  profile.ForEachTotal([&](const Total& total) {
    if (total.variance > 0) sampled += {total.weight_ns, total.variance};
  });
  return JsonObject()
      .Text("title", title)
      .Number("periodNs", sampled.ns == 0 ? 0 : sampled.variance / sampled.ns);
}

JsonObject Facts(const Profile& profile) {
  std::vector<std::string> facts;
  const auto add = [&](const std::string& fact) { facts.push_back(JsonString(fact)); };
  if (profile.origins.size() == 1 && !profile.origins[0].host.empty()) add(profile.origins[0].host);
  if (profile.end_ns != 0) {
    add(FormatTime(profile.begin_ns));
    add(FormatDuration(profile.end_ns - profile.begin_ns));
  }
  add(FormatCount(std::ssize(profile.samples)) + (profile.timed ? " samples" : " totals"));
  if (const Quality& quality = profile.quality; quality.capacity_ns > 0) {
    add(OverheadLabel(quality.cost_ns, quality.capacity_ns));
  }
  std::vector<std::string> notices;
  notices.reserve(profile.notices.size());
  for (const std::string& notice : profile.notices) notices.push_back(JsonString(notice));
  return JsonObject()
      .Raw("facts", JsonArray(facts))
      .Raw("notices", JsonArray(notices))
      .Bool("timed", profile.timed);
}

void AddBase(const Profile& base, CodeTables& code, PageSites& sites) {
  CodeTables::Importer import(base.tables(), code, /*is_base=*/true);
  const std::vector<Weight> weights = WeighSites(base);
  for (size_t id = 0; id < weights.size(); ++id) {
    for (TotalNs ns = weights[id].ns; ns > 0; ns -= kLongestSampleNs) {
      sites.Add(base.tables(), base.tables().sites[id], import,
                static_cast<int64_t>(std::min(ns, kLongestSampleNs)));
    }
  }
}

std::string ProfileJson(const Profile& profile, const Profile* base, SourceFiles& sources) {
  const Tables& tables = profile.tables();
  CodeTables code;
  PageSites sites(code, /*with_details=*/base == nullptr);
  CodeTables::Importer import(tables, code, /*is_base=*/false);
  std::vector<std::optional<uint32_t>> page_sites(tables.sites.size());

  JsonObject data = Identity(profile).Merge(Facts(profile));
  data.Merge(LanesJson(profile, [&](SiteId site) {
    std::optional<uint32_t>& row = page_sites[Index(site)];
    if (!row) row = sites.Add(tables, tables[site], import, 0);
    return *row;
  }));
  if (base != nullptr) AddBase(*base, code, sites);
  data.Raw("base", base != nullptr ? Identity(*base).str() : "null");
  return data.Merge(sites.Json()).Merge(code.Json(sources)).str();
}

}  // namespace

absl::Status WritePage(const Profile& profile, const ExportOptions& options, const ByteSink& sink) {
  SourceFiles sources(options.code.source_paths, profile.end_ns);
  const std::string json = ProfileJson(profile, options.base, sources);
  PERFD_TRY(sink(kPageBeforeProfile));
  // Without '<', no name can end the element that holds the profile.
  PERFD_TRY(sink(absl::StrReplaceAll(json, {{"<", "\\u003c"}})));
  return sink(kPageAfterProfile);
}

}  // namespace perfd
