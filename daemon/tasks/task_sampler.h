// Chooses which of one process's tasks to read in each round. docs/tasks.md has the method. Not
// thread-safe.
#pragma once

#include <memory>

#include "daemon/tasks/task_log.h"

namespace perfd {

struct TaskLimits {
  // How many tasks may have rows of their own.
  size_t most_active = 0;
  size_t most_active_of_a_kind = 0;
  size_t most_quiet = 0;
  double rows_per_second = 0;  // beyond a first allowance of `most_quiet`
  int64_t slice_ns = 0;        // see TaskLog
};

class TaskSampler {
 public:
  // The tasks that the first round finds are taken to have been there since `from_ns`.
  TaskSampler(std::unique_ptr<TaskReader> reader, TaskLog log, const TaskLimits& limits,
              int64_t from_ns);

  // Starts a round, and gives the number of new tasks.
  size_t List(const TaskTools& tools, int64_t now_ns);
  // Each reads one group, or some of it. The first belongs in every round.
  void ReadActive(const TaskTools& tools, int64_t now_ns);
  void ReadActiveCrowd(const TaskTools& tools, int64_t now_ns);
  void ReadQuiet(const TaskTools& tools, int64_t now_ns);
  RawTasks Take(int64_t end_ns, bool last);

  bool has_tasks() const { return !kinds_.empty(); }
  bool has_active_crowd() const { return !pools_[1].slots.empty(); }
  bool has_too_many() const { return listed_ > kMostTasks; }
  bool saw_one_running() const { return saw_one_running_; }  // in the latest round
  int64_t changed_ns() const { return changed_ns_; }         // when one was last seen to have run

 private:
  struct Slot {
    uint64_t task = 0;
    uint64_t id = 0, kind = 0, version = 0;
    int64_t ran_ns = 0;
    std::unique_ptr<Timeline> timeline;  // null if it is in a crowd
  };
  struct Pool {
    bool active = false;
    bool followed = false;
    size_t quota = 0;  // of a round
    std::vector<Slot> slots;
    int64_t read_ns = 0;
    size_t next = 0;
    double phase = 0;
    std::vector<CrowdSite> latest;  // what that reading found of a crowd
    double stands_for = 0;          // how many tasks each of those does
  };
  // A stack that stands for the next few tasks that look the same.
  struct Example {
    size_t uses = 0;
    CrowdSite site;
  };
  struct Contended {
    std::vector<uint64_t> waiting_kinds;
    ThreadId counterpart{};
    int64_t searched_ns = 0;
  };

  Pool& PoolFor(bool active, bool followed) {
    return pools_[(active ? 0 : 2) + (followed ? 0 : 1)];
  }
  void Admit(const TaskTools& tools, std::span<const uint64_t> tasks, int64_t now_ns);
  static std::vector<size_t> Choose(Pool& pool);
  void ReadPool(const TaskTools& tools, Pool& pool, int64_t now_ns);
  void ChargeCrowd(const Pool& pool, int64_t from_ns, int64_t to_ns);
  void Update(Slot& slot, const TaskState& state, int64_t now_ns);
  bool Follow(const TaskTools& tools, Slot& slot, const TaskState& state, int64_t now_ns);
  CrowdSite SiteInCrowd(const TaskTools& tools, const Slot& slot, const TaskState& state);
  TaskStack ReadStack(const TaskTools& tools, const Slot& slot);
  ThreadId FindCounterpart(const TaskTools& tools, uint64_t object, const Contended& contended);
  bool IsActive(const Slot& slot, int64_t now_ns) const;
  bool IsOfAHugeKind(const Slot& slot) const;
  bool HasRoom(const Slot& slot, bool active);
  Pool& Settle(Slot& slot, const Pool* from, int64_t now_ns);

  const std::unique_ptr<TaskReader> reader_;
  TaskLog log_;
  const TaskLimits limits_;
  std::array<Pool, 4> pools_;
  absl::flat_hash_map<uint64_t, size_t> kinds_;           // how many tasks there are of each
  absl::flat_hash_map<uint64_t, size_t> followed_kinds_;  // and of the active ones, in this round
  absl::flat_hash_map<uint64_t, Example> examples_;       // by place, in this round
  absl::flat_hash_map<uint64_t, Contended> contended_;    // by the lock or queue, in this batch
  absl::flat_hash_map<uint64_t, TaskStack> stacks_;       // by their digests, in this batch
  double spare_rows_;
  size_t listed_ = 0;  // addresses
  size_t tasks_ = 0;
  int64_t round_ns_;
  int64_t round_length_ns_ = 0;
  int64_t changed_ns_ = 0;
  int64_t searched_ns_ = 0;
  bool saw_one_running_ = false;
};

}  // namespace perfd
