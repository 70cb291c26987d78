// Turns the moments at which one process's tasks were seen into samples. Not thread-safe.
#pragma once

#include <optional>

#include <absl/container/flat_hash_map.h>

#include "daemon/tasks/task_reader.h"

namespace perfd {

// The sample that a task with a row of its own is in the middle of.
struct Timeline {
  int64_t begin_ns = 0;
  int64_t seen_ns = 0;
  int sightings = 0;  // of this one sample; 0 until the task is first read
  ThreadId thread{};  // none while there is no task
  SiteId site{};
  int32_t own_tid = 0;
};

// A task as a member of its crowd.
struct CrowdSite {
  ThreadId thread{};
  SiteId site{};
  int32_t own_tid = 0;
};

class TaskLog {
 public:
  // `code` is the program's, if its tasks have native frames. A crowd has a sample in each slice.
  TaskLog(int32_t pid, std::optional<Mapping> code, int64_t slice_ns);

  // Replaced by Take.
  TableBuilder& rows() { return raw_.builder; }

  // Where a task that has just left its crowd stays, should the capture end before it is read.
  static void Assume(Timeline& timeline, const CrowdSite& site);
  static void Continue(Timeline& timeline, int64_t now_ns);
  // The change is put half-way between the two sightings, which is unbiased. With no stack, the
  // task has ended.
  void Change(Timeline& timeline, int64_t now_ns, const TaskStack* stack);

  ThreadId CrowdOf(Task task, Crowd crowd);
  CrowdSite AsCrowd(const TaskStack& stack);
  // That many tasks were there, from one time to the other.
  void Add(const CrowdSite& site, double tasks, int64_t from_ns, int64_t to_ns);

  // The timelines go on in the next batch, unless this is the last.
  RawTasks Take(std::span<Timeline* const> timelines, int64_t end_ns, bool last);

 private:
  struct InSlice {
    int64_t begin_ns = 0;
    int64_t end_ns = 0;
    int64_t weight_ns = 0;
  };

  void Start();
  void CloseUnread(const Timeline& timeline, int64_t end_ns);
  SiteId SiteOf(const TaskStack& stack);
  void Close(Timeline& timeline, int64_t end_ns, bool unfinished);

  const int32_t pid_;
  const std::optional<Mapping> code_;
  const int64_t slice_ns_;
  RawTasks raw_;
  absl::flat_hash_map<std::tuple<int64_t, ThreadId, SiteId>, InSlice> slices_;  // by their numbers
};

}  // namespace perfd
