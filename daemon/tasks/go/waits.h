// What a parked goroutine waits for.
#pragma once

#include "daemon/tasks/go/layout.h"
#include "daemon/tasks/task_reader.h"

namespace perfd::go {

struct Parked {
  uint64_t address = 0;
  std::string_view reason;
  uint64_t timer = 0;
  uint64_t waiters = 0;                 // its entries in the queues of channels
  std::span<const uint64_t> stack;      // from the first frame's stack pointer
  std::span<const NativeFrame> frames;  // innermost first
  uint64_t bias = 0;                    // of the program, from where it was linked
};

TaskWait WaitOf(const TaskTools& tools, const Layout& layout, const Parked& goroutine);

// Those that the entries of a `select`, or of one send or receive, are for.
std::vector<uint64_t> ChannelsOf(TargetMemory& memory, const Layout& layout, uint64_t waiters);

}  // namespace perfd::go
