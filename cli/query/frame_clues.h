// What one frame's name says of a wait beneath it, or of the work.
#pragma once

#include "proto/tables.h"

namespace perfd {

struct FrameClues {
  WaitsFor waits_for{};
  bool sleeps = false;
  bool puts = false;  // into a queue, so the wait is for room and not for work
  // It is one of the many layers through which Java parks a thread.
  bool is_plumbing = false;
};

FrameClues CluesOfFrame(const Tables& tables, const Frame& frame);

// Whether it is the JVM's or V8's garbage collector, or a JVM's safepoint, at work or being
// awaited.
bool IsOfCollector(const Tables& tables, const Frame& frame);

bool IsOfGoRuntime(const Tables& tables, const Frame& frame);
bool RunsAsyncioLoop(const Tables& tables, const Frame& frame);
// Whether someone awaits an answer from all that is beneath it, as in an HTTP handler.
bool ServesRequest(const Tables& tables, const Frame& frame);

// Whether it reads a connection on behalf of other tasks, which show the wait themselves.
bool ReadsForOthers(const Tables& tables, const Frame& frame);

enum class Collecting : uint8_t {
  kNo,
  kUnlessBlocked,  // a collector's own thread, which also waits for work
  kYes,
};
// By stack.
std::vector<Collecting> FindCollecting(const Tables& tables);

}  // namespace perfd
