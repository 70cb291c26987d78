// Tasks in plain words. The results are untrusted text.
#pragma once

#include "cli/views/cause_text.h"

namespace perfd {

// The report is of tasks.
class TaskWords {
 public:
  explicit TaskWords(const Report& report) : report_(report), words_(report) {}

  std::string_view Noun(const TaskActivity& activity) const;            // "goroutine" or "task"
  std::string Count(double tasks, const TaskActivity& activity) const;  // "2.5 goroutines"
  std::string Function(ThreadId task) const;
  // "main.serve (server.go:31)", or for asyncio "server.py:31"; or empty.
  std::string MadeAt(const TaskActivity& activity) const;
  std::string Doing(const TaskActivity& activity) const;
  std::string Where(const TaskActivity& activity, size_t functions) const;
  // "waiting for a lock in Store.Get (store.go:12) ← handle". Brevity from 0 to 3.
  std::string Phrase(const TaskActivity& activity, int brevity) const;

 private:
  bool IsOfPython(const TaskActivity& activity) const;
  std::string FindInSource(ThreadId task) const;

  const Report& report_;
  CauseWords words_;
};

}  // namespace perfd
