// What kept a program's goroutines or asyncio tasks busy, or held them up. docs/tasks.md has the
// rules.
#pragma once

#include "cli/analysis/task_pile.h"

namespace perfd {

struct TaskCause {
  TaskActivity activity;
  TotalNs ns = 0;            // without the tasks that were idle
  TotalNs wall_ns = 0;       // of a job: each instant is shared among the tasks that were busy then
  bool may_be_idle = false;  // as a heartbeat's sleep is, which no request is known to wait for
  bool may_be_load = false;  // it waits for a local server, and serves nobody itself
  double rank = 0;

  TotalNs time_ns() const { return wall_ns != 0 ? wall_ns : ns; }
};

struct TaskAnswer {
  TotalNs elapsed_ns = 0;
  bool of_job = false;
  std::vector<TaskCause> causes;            // the first is the likeliest
  std::optional<TaskActivity> counterpart;  // of the first, if that waits for a lock or a queue
  int64_t stuck_ns = 0;  // if most of the first's time is in waits that never ended: the longest
  std::optional<TaskPile> pile;
  double tasks = 0;  // of the program's own, on average, idle or not

  TotalNs CausesNs() const;
  double AtOnce(TotalNs ns) const { return Share(ns, elapsed_ns); }
};

// `of_job` says that the profile is of a command that ran to its end.
TaskAnswer FindTaskAnswer(const Breakdown& breakdown, bool of_job);

}  // namespace perfd
