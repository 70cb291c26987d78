#include "cli/analysis/speedup.h"

#include <algorithm>
#include <set>

#include "cli/query/stack_matcher.h"
#include "cli/query/wait_class.h"

namespace perfd {

SpeedupReach::SpeedupReach(const Tables& tables, const Pattern& pattern)
    : tables_(&tables), processes_(tables.processes.size()) {
  std::vector<bool> frames(tables.frames.size());
  bool names_a_sync = false;
  for (size_t id = 1; id < frames.size(); ++id) {
    frames[id] = pattern.Matches(tables, tables.frames[id]);
    names_a_sync =
        names_a_sync || (frames[id] && tables[tables.frames[id].function].ends_with("sync"));
  }
  MarkStacksContaining(
      tables, [&](FrameId frame) { return frames[Index(frame)]; }, stacks_);
  if (names_a_sync) TakeDeletions();
  if (std::ranges::count(frames, true) != 0) return;
  for (size_t row = 1; row < processes_.size(); ++row) {
    const Process& process = tables.processes[row];
    processes_[row] =
        pattern.Matches(tables[process.command != StringId{} ? process.command : process.name]);
  }
}

// A short-lived file that is never synced gets no blocks, so deleting it costs next to nothing.
void SpeedupReach::TakeDeletions() {
  const Tables& tables = *tables_;
  std::set<StringId> synced;
  for (const Site& site : tables.sites) {
    if (site.reason == Reason::kDisk && site.detail != StringId{} && stacks_[Index(site.stack)] &&
        SystemCallName(tables, site.stack).ends_with("sync")) {
      synced.insert(site.detail);
    }
  }
  std::vector<bool> deleting(tables.stacks.size());
  for (const Site& site : tables.sites) {
    if (site.reason != Reason::kDisk || !synced.contains(site.detail) || stacks_[Index(site.stack)])
      continue;
    const std::string_view name = SystemCallName(tables, site.stack);
    if (!name.starts_with("unlink") && !name.ends_with("truncate")) continue;
    StackId call = site.stack;
    while (tables[tables[call].frame].role != FrameRole::kSystemCall) call = tables[call].callers;
    deleting[Index(call)] = true;
    takes_deletions_ = true;
  }
  for (size_t id = 1; id < deleting.size(); ++id) {
    if (!deleting[id] && !deleting[Index(tables.stacks[id].callers)]) continue;
    deleting[id] = true;
    stacks_[id] = true;
  }
}

}  // namespace perfd
