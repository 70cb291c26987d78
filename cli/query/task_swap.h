// Puts a batch's tasks where its threads were, so that all that follows treats them alike.
#pragma once

#include <vector>

#include "cli/filter/filters.h"
#include "proto/stream.h"

namespace perfd {

class TaskSwap {
 public:
  explicit TaskSwap(TaskChoice choice) : choice_(choice) {}

  // For each batch of a reading, in order.
  void Apply(DecodedBatch& decoded);

 private:
  void FindCarriers(const DecodedBatch& decoded);

  const TaskChoice choice_;
  // Of the segment.
  std::vector<bool> go_stacks_;
  std::vector<bool> loop_stacks_;
  std::vector<bool> go_processes_;
  std::vector<bool> loop_threads_;
};

}  // namespace perfd
