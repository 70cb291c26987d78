// Tasks' time, by the kind of task and by what it was doing.
#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>

#include "cli/analysis/breakdown.h"

namespace perfd {

// The tasks of one program that one line starts with one function.
using TaskKind = std::tuple<StringId, StringId, StackId>;
TaskKind KindOf(const Tables& tables, ThreadId task);

// One kind of task running one function, or waiting for one thing at one line.
struct TaskActivity {
  TaskKind kind;
  ThreadId task{};
  SiteId site{};         // its heaviest
  bool one_peer = true;  // that site's detail has most of the time
  Weight weight;
  TotalNs idle_ns = 0;  // of it, in tasks that were idle throughout
};

struct TaskActivities {
  static constexpr uint32_t kNone = UINT32_MAX;

  uint32_t IndexOf(const Tables& tables, ThreadId task, SiteId site) const;

  std::vector<TaskActivity> all;
  absl::flat_hash_map<std::pair<TaskKind, SiteId>, uint32_t> indexes;
};

// Of the threads that are tasks and that `keep` takes, or of all of those.
TaskActivities GroupTasks(const Breakdown& breakdown,
                          const std::function<bool(ThreadId)>& keep = nullptr);

}  // namespace perfd
