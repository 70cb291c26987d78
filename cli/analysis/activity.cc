#include "cli/analysis/activity.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

namespace perfd {

bool IsWorthNaming(const Tables& tables, FrameId frame) {
  const std::string& name = tables[tables[frame].function];
  return !name.empty() && tables[frame].role != FrameRole::kMarker &&
         !name.starts_with("__libc_start") && name != "_start" && name != "start_thread" &&
         !name.starts_with("__clone") && name != "clone" && name != "clone3";
}

std::vector<Reason> ReasonsOfRunning(const Tables& tables) {
  const std::map<std::string_view, Reason> by_function = {
      {"asm_exc_page_fault", Reason::kMemory}, {"exc_page_fault", Reason::kMemory},
      {"do_mem_abort", Reason::kMemory},       {"handle_mm_fault", Reason::kMemory},
      {"syscall:mmap", Reason::kMemory},       {"syscall:munmap", Reason::kMemory},
      {"syscall:mremap", Reason::kMemory},     {"syscall:brk", Reason::kMemory},
      {"syscall:madvise", Reason::kMemory},    {"syscall:fsync", Reason::kDisk},
      {"syscall:fdatasync", Reason::kDisk},    {"syscall:syncfs", Reason::kDisk},
      {"syscall:sync", Reason::kDisk},         {"syscall:msync", Reason::kDisk},
      {"vfs_fsync_range", Reason::kDisk},      {"iomap_dio_rw", Reason::kDisk},
      {"submit_bio", Reason::kDisk},           {"blk_finish_plug", Reason::kDisk}};
  std::vector<Reason> reasons(tables.stacks.size(), Reason::kNone);
  for (size_t id = 1; id < reasons.size(); ++id) {
    const Frame& frame = tables[tables.stacks[id].frame];
    reasons[id] = reasons[Index(tables.stacks[id].callers)];
    if (frame.kind != FrameKind::kKernel || reasons[id] != Reason::kNone) continue;
    const auto found = by_function.find(tables[frame.function]);
    if (found != by_function.end()) reasons[id] = found->second;
  }
  return reasons;
}

uint32_t PlaceKey(const Breakdown& breakdown, StackId stack) {
  return breakdown.lines()[breakdown.tables()[breakdown.PlaceOf(stack)].frame];
}

StackId NamedCaller(const Tables& tables, StackId stack) {
  do {
    stack = tables[stack].callers;
  } while (stack != StackId{} && tables[tables[stack].frame].function == StringId{});
  return stack;
}

WaitingPlace WaitingPlaceOf(const Breakdown& breakdown, StackId stack) {
  const Tables& tables = breakdown.tables();
  WaitingPlace key{PlaceKey(breakdown, stack)};
  stack = breakdown.PlaceOf(stack);
  if (breakdown.IsOwn(tables[stack].frame)) return key;
  for (uint32_t& caller : std::span(key).subspan(1)) {
    stack = NamedCaller(tables, stack);
    caller = breakdown.functions()[tables[stack].frame];
  }
  return key;
}

std::vector<SiteWeight> SitesWithWeight(const std::vector<Weight>& by_site) {
  std::vector<SiteWeight> sites;
  for (size_t id = 0; id < by_site.size(); ++id) {
    if (by_site[id].ns != 0) sites.push_back({static_cast<SiteId>(id), by_site[id]});
  }
  return sites;
}

std::vector<Activity> GroupActivities(const Breakdown& breakdown,
                                      const std::vector<SiteWeight>& sites, Grouping grouping) {
  const Tables& tables = breakdown.tables();
  const bool by_waker = grouping == Grouping::kByWaker;
  std::vector<Activity> activities;
  absl::flat_hash_map<std::tuple<State, Reason, WaitingPlace, StringId, WakerKind, uint32_t>,
                      size_t>
      known;
  for (const SiteWeight& entry : sites) {
    const Site& site = tables[entry.site];
    const bool blocked = site.state == State::kBlocked;
    const bool runnable = site.state == State::kRunnable;
    WaitingPlace place{};
    if (blocked) place = WaitingPlaceOf(breakdown, site.stack);
    if (!blocked && (!runnable || by_waker)) place[0] = PlaceKey(breakdown, site.stack);
    const auto [found, is_new] = known.try_emplace(
        {site.state, site.reason, place,
         runnable ? site.detail : tables[SystemCallOf(tables, site.stack)].function,
         blocked && by_waker ? site.waker : WakerKind::kUnknown,
         blocked && by_waker ? PlaceKey(breakdown, site.waker_stack) : 0},
        activities.size());
    if (is_new) activities.emplace_back();
    activities[found->second].weight += entry.weight;
    activities[found->second].sites.push_back(entry);
  }
  const auto ns = [](const auto& weighed) { return weighed.weight.ns; };
  for (Activity& activity : activities) std::ranges::sort(activity.sites, std::greater(), ns);
  std::ranges::stable_sort(activities, std::greater(), ns);
  return activities;
}

}  // namespace perfd
