// Small recordings, written as text. Each line is samples of one thread, which follow on from its
// last:
//
//   PROCESS/PID/THREAD/TID  LENGTH  STATE[:REASON][=DETAIL]  STACK  [OPTION]...
//   shop/41/worker/43  1ms  running  main@shop.cc:9;parse@parse.cc:140  x200
//   shop/41/worker/43  2s  blocked:disk=/srv/db  main;libc.so.6!fsync;syscall:fsync;kernel!io exact
//
// A stack runs from its root, and is "-" if empty. A frame is [MODULE!]FUNCTION[@FILE:LINE], where
// MODULE is the process by default, and "kernel", "python", "perl" and "jit" set the kind. FUNCTION
// may start with "+" (inlined) or "~" (an interpreter's), or be "0x1a40" (unnamed). "%20" is a
// space.
//
// Options: xCOUNT, exact, unfinished, cut=WHY, waker=KIND, waker=THREAD>STACK, waits_for=WHAT,
// kind=WAIT_KIND, owner=THREAD, variable=NAME, and span=NAME, which makes the line one operation.
// With `task`, TID is a task's id; 0 is a crowd, which has a sample each second. A line
// "host=NAME", "cgroup=PATH", "parent=PID", "command=LINE" or "label=KEY=VALUE" applies to the
// threads beneath it.
#pragma once

#include <string>
#include <string_view>

#include "proto/tables.h"

namespace perfd::test {

inline constexpr int64_t kRecordingStartNs = 1'700'000'000'000'000'000;

struct TextRecording {
  explicit TextRecording(std::string_view text);

  // Logs each wait as a wake-up, and has each process exit when its main thread ends.
  TextRecording& AsLoggedJob();

  std::string Bytes() const;
  // Writes the file, and returns its path.
  std::string Save(const std::string& path) const;

  TableBuilder builder;
  Origin origin{"test", "db1", "test", 1000, 2};
  Batch batch;  // with ledgers that match its samples
};

}  // namespace perfd::test
