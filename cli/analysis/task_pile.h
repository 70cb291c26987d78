// Tasks that are made and do not end.
#pragma once

#include <optional>

#include "cli/analysis/task_groups.h"

namespace perfd {

struct TaskPile {
  TaskActivity activity;  // where most of them are
  double at_first = 0;    // how many there were
  double at_last = 0;
  double per_second = 0;
};

// The kind of task whose number rose throughout the profile, and by the most.
std::optional<TaskPile> FindPile(const Breakdown& breakdown, const TaskActivities& activities);

}  // namespace perfd
