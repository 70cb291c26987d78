// Which finding the verdict leads with, in a program that has tasks or an event loop.
#pragma once

#include "cli/analysis/answer.h"
#include "cli/analysis/event_loop.h"
#include "cli/analysis/task_answer.h"

namespace perfd {

enum class Lead : uint8_t {
  kThreads,
  kEventLoop,
  kPile,
  kTasks,
  kIdleTasks,  // nothing was busy, and their stacks say more of that than the threads'
};

struct Findings {
  // Whether the causes to list beneath the verdict are those of tasks.
  bool IsOfTasks(const Profile& shown) const {
    return tasks && (shown.of_tasks || (lead != Lead::kThreads && lead != Lead::kEventLoop));
  }

  Lead lead{};
  AnswerKind kind{};
  std::optional<BlockedLoop> loop;  // if it is worth telling
  std::optional<TaskAnswer> tasks;
};

// `tasks` is the same selection's, or null.
Findings ChooseLead(const Breakdown& threads, const Answer& answer, const Breakdown* tasks);

}  // namespace perfd
