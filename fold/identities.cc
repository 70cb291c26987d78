#include "fold/identities.h"

namespace perfd {

void ThreadIdentities::CatchUp() {
  while (by_row_.size() < tables_->threads.size()) {
    const Thread& thread = tables_->threads[by_row_.size()];
    const Process& process = (*tables_)[thread.process];
    // Sources without thread ids have only names to go by.
    const uint64_t number = tables_->NumberOf(thread);
    const StringId name = number != 0                 ? StringId{}
                          : thread.name != StringId{} ? thread.name
                                                      : process.name;
    // A task's id is no thread's, and its rows differ as its labels change. Each crowd has one row.
    const TaskId task = number != 0 && thread.task != TaskId{} ? TaskId{UINT32_MAX} : thread.task;
    const auto key = std::tuple(process.host, process.pid, process.start_ns, number, name, task);
    by_row_.push_back(known_.emplace(key, known_.size()).first->second);
  }
}

}  // namespace perfd
