// One process whose tasks are read, and when to read them. One thread uses it at a time.
#pragma once

#include <functional>
#include <optional>
#include <random>

#include "daemon/capture/options.h"
#include "daemon/tasks/pace.h"
#include "daemon/tasks/task_sampler.h"

namespace perfd {

struct TaskSource {
  int32_t pid = 0;
  uint64_t start_stack = 0;
  Subject subject;
  int64_t from_ns = 0;    // when it came into the capture
  bool is_older = false;  // than the capture
  std::string path;       // of its runtime's file
  std::optional<Mapping> code;
  // Called on a worker. An error is words that follow the path.
  std::function<absl::StatusOr<std::unique_ptr<TaskReader>>(ObjectStore&)> open;
};

class TaskProcess {
 public:
  TaskProcess(TaskSource source, const CaptureOptions& options,
              std::shared_ptr<const DescriptorProbe> probe);

  // One round, on a worker. `cores` is this process's part of the capture's budget, and `spent_ns`
  // what it has cost to get here.
  void Read(ObjectStore& objects, Unwinder& unwinder, double cores, int64_t spent_ns);
  RawTasks Take(int64_t end_ns, bool last);

  const Subject& subject() const { return source_.subject; }
  int64_t due_ns() const { return due_ns_; }
  bool has_tasks() const { return sampler_ && sampler_->has_tasks(); }
  bool ended() const { return ended_ns_ != 0; }

 private:
  struct Paced {
    Pace pace;
    int64_t due_ns = 0;
  };

  void ReadGroups(const TaskTools& tools, double cores, int64_t spent_ns);
  int64_t AboutAsLongAs(int64_t pause_ns);
  bool Open(ObjectStore& objects, int64_t now_ns);
  double CoresToUse(double budget) const;
  int64_t ShortestPauseNs(int64_t now_ns) const;

  const TaskSource source_;
  const bool continuous_;
  const int64_t period_ns_;
  ProgramCheck program_;
  Descriptors descriptors_;
  std::optional<TaskSampler> sampler_;
  Pace active_pace_;
  Paced crowd_, quiet_;
  std::minstd_rand random_;
  double busy_share_ = 0;  // of recent rounds, in which a task had work to do
  int64_t due_ns_;
  int64_t read_ns_ = 0;
  int64_t ended_ns_ = 0;
  std::string problem_;
};

}  // namespace perfd
