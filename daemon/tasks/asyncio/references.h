// How tasks are tied to one another, and to locks and queues.
#pragma once

#include "daemon/tasks/asyncio/chains.h"

namespace perfd::asyncio {

struct Awaiter {
  uint64_t task = 0;
  uint64_t group = 0;  // the TaskGroup through which it will, if it is one
};

// The task that is woken when this one ends: directly, or through `gather`, `wait`, `wait_for`,
// `shield` or a TaskGroup.
Awaiter FindAwaiter(TargetMemory& memory, Heap& heap, uint64_t task);

// Whether the object is among the frame's values, or is a global or an attribute that it names.
bool FrameUses(TargetMemory& memory, Heap& heap, const AwaitFrame& frame, uint64_t object);

}  // namespace perfd::asyncio
