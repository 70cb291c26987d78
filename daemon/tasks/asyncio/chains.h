// A task's chain of `await`s: each suspended coroutine has the next on top of its values.
#pragma once

#include <string>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "daemon/tasks/asyncio/heap.h"
#include "daemon/tasks/task_reader.h"

namespace perfd::asyncio {

struct AwaitFrame {
  uint64_t generator = 0;
  uint64_t code = 0;
  uint64_t instruction = 0;  // its address; until 3.10, its number
  uint32_t code_copy = 0;    // in a free-threaded build
  uint64_t globals = 0;
  uint64_t locals = 0, values_end = 0;  // its variables, and then its stack of values
};

struct Chain {
  TaskState Digest() const;

  uint64_t task = 0;
  bool is_task = false;
  State state = State::kLost;  // which stands for a task that has ended
  uint64_t awaited = 0;        // a future
  Type awaited_type{};
  uint64_t callback = 0;  // its first
  uint64_t name = 0;
  uint64_t name_digest = 0;
  absl::InlinedVector<AwaitFrame, 6> frames;  // outermost first; of a running task, only that
  bool too_deep = false;
};

// They are read side by side, since a read of many places costs little more than a read of one.
std::vector<Chain> ReadChains(TargetMemory& memory, Heap& heap, std::span<const uint64_t> tasks);

}  // namespace perfd::asyncio
