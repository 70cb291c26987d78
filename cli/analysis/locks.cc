#include "cli/analysis/locks.h"

#include <algorithm>
#include <map>
#include <set>

#include "cli/query/stack_matcher.h"
#include "fold/identities.h"

namespace perfd {

std::vector<LockUse> FindLocks(const Breakdown& breakdown) {
  struct Found {
    ProcessId process{};
    std::map<SiteId, Weight> sites;
    std::set<size_t> threads;
  };
  const Tables& tables = breakdown.tables();
  ThreadIdentities identities(tables);
  // By host, pid, name and place.
  std::map<std::tuple<StringId, int32_t, StringId, WaitingPlace>, Found> found;
  breakdown.profile().ForEachTotal([&](const Total& total) {
    const Site& site = tables[total.site];
    if (site.waits_for != WaitsFor::kLock) return;
    const ProcessId id = tables[total.thread].process;
    const std::string& detail = tables[site.detail];
    const bool is_private = detail.starts_with("0x") || IsGlobalLock(detail);
    Found& lock = found[{tables[id].host, is_private ? tables[id].pid : 0,
                         detail.empty() ? tables[id].name : site.detail,
                         detail.empty() ? WaitingPlaceOf(breakdown, site.stack) : WaitingPlace{}}];
    lock.process = id;
    lock.sites[total.site] += {total.weight_ns, total.variance};
    lock.threads.insert(identities(total.thread));
  });

  std::vector<LockUse> locks;
  for (const auto& [key, lock] : found) {
    LockUse& use =
        locks.emplace_back(LockUse{.process = lock.process, .waiters = lock.threads.size()});
    for (const auto& [site, weight] : lock.sites) {
      use.sites.push_back({site, weight});
      use.weight += weight;
    }
    use.site = std::ranges::max(use.sites, {}, [](auto& entry) { return entry.weight.ns; }).site;
  }
  std::ranges::stable_sort(locks, std::greater(), [](const LockUse& use) { return use.weight.ns; });
  return locks;
}

std::vector<bool> StacksHolding(const Tables& tables, const LockUse& lock) {
  std::set<std::pair<FrameId, FrameId>> sections;  // where it is taken, and where let go
  for (const SiteWeight& entry : lock.sites) {
    const std::vector<FrameId> taking = tables.FramesOf(tables[entry.site].stack);
    const std::vector<FrameId> releasing = tables.FramesOf(tables[entry.site].waker_stack);
    const auto [from, to] = std::ranges::mismatch(taking, releasing, [&](FrameId a, FrameId b) {
      return tables[a].function == tables[b].function && tables[a].line == tables[b].line;
    });
    if (from != taking.end() && to != releasing.end() && tables[*from].line != 0 &&
        tables[*from].function == tables[*to].function) {
      sections.emplace(*from, *to);
    }
  }
  const auto is_inside = [&](FrameId id) {
    return std::ranges::any_of(sections, [&, frame = tables[id]](const auto& section) {
      const Frame& from = tables[section.first];
      return frame.function == from.function && frame.file == from.file && frame.line > from.line &&
             frame.line <= tables[section.second].line;
    });
  };
  std::vector<bool> stacks;
  MarkStacksContaining(tables, is_inside, stacks);
  return stacks;
}

}  // namespace perfd
