// Where one Go program keeps what its goroutines need.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "object/protocol/go_requests.h"

namespace perfd::go {

// These two structs have started so in every release: a goroutine with its stack's bounds, and
// `sched` with the stack pointer and the program counter. The link register is where Go 1.19 has
// it.
inline constexpr uint64_t kStackLow = 0, kStackHigh = 8, kSavedPc = 8, kSavedLink = 40;
inline constexpr size_t kMostGoroutineBytes = 1024;

struct Layout {
  uint32_t minor_version = 0;
  uint64_t globals = 0, globals_bytes = 0;
  std::vector<std::string> wait_reasons;

  // In a goroutine.
  uint64_t id = 0, status = 0, wait_reason = 0, switches = 0, thread = 0, saved = 0, start = 0,
           creator = 0, labels = 0, timer = 0, waiters = 0;
  size_t goroutine_bytes = 0;  // that hold those
  uint64_t thread_id = 0, timer_when = 0;
  uint64_t waiter_goroutine = 0, waiter_element = 0, waiter_next = 0, waiter_channel = 0;
  uint64_t channel_senders = 0;
  // 0 if the program has no use for them.
  uint64_t poll_fd = 0, poll_reader = 0, poll_writer = 0, file_fd = 0, file_poll = 0;
  uint64_t http_connection = 0, http_closed = 0;

  GoCodeRange main, lock, lock_writing, lock_file, await_mutex, await_group, http_1, http_2;
};

GoRuntimeRequest LayoutRequest();
// An error is words that follow the file's name.
absl::StatusOr<Layout> LayoutFrom(GoRuntimeRequest::Reply reply);

}  // namespace perfd::go
