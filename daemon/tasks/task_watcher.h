// The thread that has a capture's tasks read, each process in its turn. Workers do the reading, so
// a process that is stuck holds up the others once, for a second. Thread-safe.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include <absl/container/flat_hash_set.h>

#include "daemon/tasks/task_finder.h"

namespace perfd {

class TaskWatcher {
 public:
  // All the CPU time that it takes is added to `cost_ns`. What is passed by reference must outlive
  // it.
  TaskWatcher(const CaptureOptions& options, ObjectStore& objects,
              std::shared_ptr<const DescriptorProbe> probe, std::atomic<int64_t>& cost_ns);
  ~TaskWatcher();

  // For each process in scope, whenever it has mapped more files.
  void Examine(const perfd_header& header, const Image& image);
  std::future<std::vector<RawTasks>> EndBatch(int64_t end_ns, bool last);

 private:
  using Key = std::pair<uint32_t, uint64_t>;  // a pid and its start_stack
  struct Watched {
    Key key;
    std::shared_ptr<TaskProcess> process;
    Pending<bool> stalled;  // the job that has it meanwhile
  };
  struct Request {
    int64_t end_ns = 0;
    bool last = false;
    std::promise<std::vector<RawTasks>> result;
  };
  struct Worker;

  void Run();
  void Answer(Request request);
  Watched* NextDue(int64_t& then_ns);
  double CoresFor(const TaskProcess& process) const;
  void Read(Watched& watched, int64_t until_ns);

  const CaptureOptions& options_;
  Background background_;
  const std::shared_ptr<const DescriptorProbe> probe_;
  std::atomic<int64_t>& cost_ns_;
  const int64_t begin_ns_ = MonotonicNs();
  const double cores_;
  // Ends a job early. It is shared, since a stalled job can outlive this.
  const std::shared_ptr<std::atomic<bool>> interrupted_ = std::make_shared<std::atomic<bool>>();

  std::mutex mutex_;  // guards the next six
  TaskFinder finder_;
  absl::flat_hash_set<Key> known_;
  std::vector<Watched> added_;
  std::deque<Request> requests_;
  bool stopping_ = false;
  bool overflowed_ = false;
  std::condition_variable changed_;

  // Only the thread uses these.
  std::vector<Watched> watched_;
  std::shared_ptr<Worker> worker_;
  absl::flat_hash_set<std::string> notices_;

  std::thread thread_;  // started by the first process
};

}  // namespace perfd
