// Finds the tasks of a CPython's main interpreter. Until 3.13 they are in a weak set, and from 3.14
// in a linked list for each thread.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "daemon/tasks/asyncio/heap.h"

namespace perfd::asyncio {

class TaskList {
 public:
  // `runtime` is the address of _PyRuntime. `heap` must outlive this.
  TaskList(Heap& heap, uint64_t runtime) : heap_(heap), runtime_(runtime) {}

  // As TaskReader::ListNew.
  std::vector<uint64_t> ListNew(TargetMemory& memory);
  void Forget(uint64_t task) { known_.erase(task); }

 private:
  bool Note(uint64_t task);
  uint64_t MainInterpreter(TargetMemory& memory) const;
  uint64_t FindSet(TargetMemory& memory);
  void ReadSet(TargetMemory& memory);
  void FindLists(TargetMemory& memory);
  uint64_t FindList(TargetMemory& memory, uint64_t thread);
  bool IsTaskNode(TargetMemory& memory, uint64_t node);
  void ReadList(TargetMemory& memory, uint64_t head, bool whole);

  Heap& heap_;
  const uint64_t runtime_;
  absl::flat_hash_set<uint64_t> known_;
  std::vector<uint64_t> added_;
  size_t rounds_since_whole_ = SIZE_MAX / 2;
  uint64_t set_ = 0;
  std::array<uint64_t, 4> set_header_{};
  uint64_t modules_seen_ = 0;
  uint64_t list_offset_ = 0;  // in a thread's state
  std::vector<uint64_t> lists_;
  int64_t lists_found_ns_ = 0;
};

}  // namespace perfd::asyncio
