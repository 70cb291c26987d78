// An activity in words.
#pragma once

#include <string>

#include "cli/analysis/activity.h"
#include "cli/views/report.h"

namespace perfd {

std::string PlainFunction(const Tables& tables, FrameId frame);
std::string ShortFunction(const Tables& tables, FrameId frame);  // to fit in a sentence

// The words for an activity. Those that do not apply are empty.
struct ActivityText {
  State state{};
  Reason reason{};
  std::string what;        // "blocked: disk"
  std::string detail;      // the file, peer or lock, if one has nearly all the time
  std::string details;     // otherwise "/a (60%), /b (30%) and 2 more"
  FrameId place{};         // none if the time is scattered
  double place_share = 0;  // of the time, since runnable time is not split by place
  std::string function;    // the place's
  std::string location;    // "store.cc:88"
  std::string call;        // the system call, or else the function that mostly ran
  std::string entry;       // the function that the place called on the way there
  std::string callers;     // of a place without a line: "b ← a"
  bool for_work = false;   // it is a wait for work, and holds nothing up

  // "fdatasync under sqlite3_step", "fsync under Store::commit store.cc:88"
  std::string Where() const;
};
ActivityText DescribeActivity(const Report& report, const Activity& activity);

struct WakerText {
  WakerKind kind{};
  std::string who;  // "worker", "a timer"
  FrameId place{};
  std::string where;    // "Store::put store.cc:70"
  double share = 0;     // of the activity
  bool exited = false;  // and that was the wake-up
};
// The waker that ended the most of its time.
WakerText DescribeWaker(const Report& report, const Activity& activity);

}  // namespace perfd
