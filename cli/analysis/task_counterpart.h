// Who held the lock that tasks waited for, or was at the other end of their queue. Neither Go nor
// asyncio records that, so it is inferred. docs/tasks.md has the evidence.
#pragma once

#include <optional>

#include "cli/analysis/task_groups.h"

namespace perfd {

// `waiting` and the result are indexes of `activities`.
std::optional<size_t> FindCounterpart(const Breakdown& breakdown, const TaskActivities& activities,
                                      size_t waiting);

}  // namespace perfd
