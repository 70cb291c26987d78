// Reads the tasks of one living process. It runs on a worker, and all that it reads is untrusted.
#pragma once

#include <span>
#include <vector>

#include "base/units.h"
#include "daemon/capture/descriptors.h"
#include "daemon/collect/raw_batch.h"
#include "daemon/collect/wait_cause.h"
#include "daemon/process/target_memory.h"
#include "daemon/unwind/unwinder.h"
#include "proto/tables.h"

namespace perfd {

inline constexpr size_t kMostTasks = 500'000;
// A task that asks to sleep for this long has nothing to do.
inline constexpr int64_t kIdleSleepNs = 10 * kSecond;

// What is cheap to read of a task. A runtime reuses a task's address for later ones.
struct TaskState {
  uint64_t id = 0;       // 0 if no task is there now
  uint64_t kind = 0;     // a digest of its function and its creator
  uint64_t place = 0;    // is the same for tasks that probably have the same stack
  uint64_t version = 0;  // changes when it has run
  uint64_t stack = 0;    // if not 0, a digest of the task and of its whole stack
  bool gone = false;     // the address is no longer one for tasks
};

struct TaskStack {
  TaskState state;
  Task task;
  StringId name{};
  // If it is running, its stack ends at the task's own function: the rest is its thread's to tell.
  Site site;
  int32_t own_tid = 0;   // of that thread, in the process's namespace; 0 if it is not known
  uint64_t awaited = 0;  // the lock or the queue that holds it up
};

struct TaskTools {
  TargetMemory& memory;
  Descriptors& descriptors;
  Unwinder& unwinder;
};

class TaskReader {
 public:
  virtual ~TaskReader() = default;

  // Starts a round. Gives the addresses that it has not given before, or has since called gone.
  virtual std::vector<uint64_t> ListNew(TargetMemory& memory) = 0;
  virtual std::vector<TaskState> ReadStates(TargetMemory& memory,
                                            std::span<const uint64_t> tasks) = 0;
  // A stack that keeps changing while it is read is left out, as Cut::kUnreadable.
  virtual TaskStack ReadStack(const TaskTools& tools, uint64_t task, TableBuilder& rows) = 0;
  // Whether the task's frames refer to another's `awaited`.
  virtual bool Uses(TargetMemory& memory, uint64_t task, uint64_t object) = 0;
};

inline std::span<char> BytesOf(uint64_t& word) {
  return {reinterpret_cast<char*>(&word), sizeof(word)};
}
inline std::span<char> BytesOf(std::vector<uint64_t>& words) {
  return {reinterpret_cast<char*>(words.data()), words.size() * sizeof(uint64_t)};
}

// Why a task is blocked.
struct TaskWait {
  WaitCause cause;
  uint64_t awaited = 0;
};

TaskWait WaitForLock(uint64_t lock);
TaskWait WaitForRoom(uint64_t queue);
TaskWait WaitForSleep(int64_t length_ns);
TaskWait WaitForDescriptor(Descriptors& descriptors, int64_t fd, bool writes);
inline TaskWait WaitFor(WaitsFor what, WaitKind kind) { return {{Reason::kLock, "", what, kind}}; }
inline TaskWait WaitForWork() { return WaitFor(WaitsFor::kQueue, WaitKind::kForWork); }
inline TaskWait WaitForOtherTasks() { return WaitFor(WaitsFor::kJoin, WaitKind::kForWorkers); }
inline TaskWait WaitForReply() { return {{Reason::kNetwork, "", {}, WaitKind::kHeldUp}}; }

void SetWait(const TaskWait& wait, TableBuilder& rows, TaskStack& stack);

}  // namespace perfd
