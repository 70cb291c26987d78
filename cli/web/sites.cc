#include "cli/web/sites.h"

#include <map>

#include "cli/views/activity_table.h"
#include "cli/views/threads.h"

namespace perfd {
namespace {

// Each takes a thousand steps to follow. The rest have only their names.
constexpr size_t kMostFollowedWakers = 100;

// Waits at one place that one family of threads ended, or one kind of device.
std::vector<Activity> GroupByWakerFamily(const Report& report) {
  const Tables& tables = report.tables();
  std::vector<SiteWeight> woken = SitesWithWeight(WeighSites(report.profile()));
  std::erase_if(woken, [&](const SiteWeight& entry) {
    return tables[entry.site].state != State::kBlocked ||
           tables[entry.site].waker == WakerKind::kUnknown;
  });
  std::vector<std::optional<std::string>> families(tables.threads.size());
  std::vector<Activity> groups;
  for (const Activity& place : GroupActivities(report, woken, Grouping::kByPlace)) {
    std::map<std::pair<WakerKind, std::string_view>, Activity> by_family;
    for (const SiteWeight& entry : place.sites) {
      const Site& site = tables[entry.site];
      std::optional<std::string>& family = families[Index(site.waker_thread)];
      if (!family) family = ThreadFamily(ThreadLabel(tables, site.waker_thread));
      Activity& group = by_family[{site.waker, *family}];
      group.weight += entry.weight;
      group.sites.push_back(entry);
    }
    for (auto& [family, group] : by_family) groups.push_back(std::move(group));
  }
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Activity& group) { return group.weight.ns; });
  return groups;
}

std::string MeanwhileJson(const Report& report, const std::vector<ChainLink>& chain) {
  std::vector<std::string> doings;
  for (const ChainLink& link : chain) {
    if (link.depth != 0) continue;
    const ActivityText text = DescribeActivity(report, link.activity);
    doings.push_back(
        JsonObject().Text("text", ActivityPhrase(text)).Number("share", link.share).str());
  }
  return JsonArray(doings);
}

}  // namespace

PageSites::Importer::Importer(const Report& from, PageSites& to, bool is_base)
    : from_(from),
      to_(to),
      code_(from, to.code_, is_base),
      rows_(from.tables().sites.size()),
      wakers_(from.tables().sites.size()) {
  if (!is_base) FindWakers();
}

void PageSites::Importer::FindWakers() {
  const Tables& tables = from_.tables();
  WaitChains chains(from_);
  std::map<std::string, uint32_t> unfollowed;
  for (size_t rank = 0; const Activity& group : GroupByWakerFamily(from_)) {
    const bool follows = rank++ < kMostFollowedWakers;
    const Site& example = tables[group.sites.front().site];
    const std::string family = ThreadFamily(ThreadLabel(tables, example.waker_thread));
    const bool by_thread = example.waker == WakerKind::kThread;
    const WakerText waker =
        follows || !by_thread ? DescribeWaker(from_, group) : WakerText{.who = family};
    auto row = static_cast<uint32_t>(to_.waker_rows_.size());
    if (!follows) row = unfollowed.try_emplace(waker.who, row).first->second;
    if (row == to_.waker_rows_.size()) {
      to_.waker_rows_.push_back(
          JsonObject()
              .Text("family", by_thread ? family : waker.who)
              .Text("who", waker.who)
              .Text("where", waker.exited ? "its exit" : waker.where)
              .Raw("meanwhile", follows ? MeanwhileJson(from_, chains.Follow(group)) : "[]")
              .str());
    }
    for (const SiteWeight& entry : group.sites) wakers_[Index(entry.site)] = row;
  }
}

uint32_t PageSites::Importer::operator()(SiteId id) {
  std::optional<uint32_t>& row = rows_[Index(id)];
  if (row) return *row;
  const Tables& tables = from_.tables();
  const Site& site = tables[id];
  uint32_t stack = code_(site.stack);
  if (site.state == State::kBlocked || site.state == State::kRunnable) {
    const bool detailed =
        to_.with_details_ && site.state == State::kBlocked && site.detail != StringId{};
    stack = to_.code_.AddWait(
        stack, DoingLabel(tables, site) + (detailed ? " " + tables[site.detail] : ""));
  }
  row = to_.stacks_.size();
  to_.stacks_.Add(stack);
  to_.states_.Add(Index(site.state));
  to_.wakers_.Add(wakers_[Index(id)]);
  return *row;
}

JsonObject PageSites::Json() const {
  JsonObject sites;
  sites.Raw("stack", stacks_.Json()).Raw("state", states_.Json()).Raw("waker", wakers_.Json());
  return JsonObject().Raw("sites", sites.str()).Raw("wakers", JsonArray(waker_rows_));
}

}  // namespace perfd
