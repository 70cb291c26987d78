#include "cli/query/task_swap.h"

#include <algorithm>

#include "cli/query/frame_clues.h"
#include "cli/query/stack_matcher.h"

namespace perfd {

// All of a Go program's threads carry tasks, and those of Python's that run an event loop.
void TaskSwap::FindCarriers(const DecodedBatch& decoded) {
  const Tables& tables = decoded.tables;
  MarkStacksContaining(
      tables, [&](FrameId frame) { return IsOfGoRuntime(tables, tables[frame]); }, go_stacks_);
  MarkStacksContaining(
      tables, [&](FrameId frame) { return RunsAsyncioLoop(tables, tables[frame]); }, loop_stacks_);
  go_processes_.resize(tables.processes.size());
  loop_threads_.resize(tables.threads.size());
  const auto note = [&](const auto& row) {
    const size_t stack = Index(tables[row.site].stack);
    if (go_stacks_[stack]) go_processes_[Index(tables[row.thread].process)] = true;
    if (loop_stacks_[stack]) loop_threads_[Index(row.thread)] = true;
  };
  std::ranges::for_each(decoded.batch.samples, note);
  std::ranges::for_each(decoded.batch.totals, note);
}

void TaskSwap::Apply(DecodedBatch& decoded) {
  if (choice_ == TaskChoice::kThreads) return;
  if (decoded.starts_segment) go_stacks_ = loop_stacks_ = go_processes_ = loop_threads_ = {};
  const bool alone = choice_ == TaskChoice::kTasksAlone;
  if (!alone) FindCarriers(decoded);
  const Tables& tables = decoded.tables;
  const auto is_replaced = [&](const auto& row) {
    return !tables.IsTask(row.thread) && (alone || loop_threads_[Index(row.thread)] ||
                                          go_processes_[Index(tables[row.thread].process)]);
  };
  const auto swap = [&](auto& of_threads, auto& of_tasks) {
    std::erase_if(of_threads, is_replaced);
    of_threads.insert(of_threads.end(), of_tasks.begin(), of_tasks.end());
    of_tasks.clear();
  };
  Batch& batch = decoded.batch;
  swap(batch.samples, batch.task_samples);
  swap(batch.totals, batch.task_totals);
  swap(batch.ledgers, batch.task_ledgers);
  batch.wakeups.clear();
  batch.health.wakeups_logged = false;
}

}  // namespace perfd
