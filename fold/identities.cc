#include "fold/identities.h"

namespace perfd {

void ThreadIdentities::CatchUp() {
  while (by_row_.size() < tables_->threads.size()) {
    const Thread& thread = tables_->threads[by_row_.size()];
    const Process& process = (*tables_)[thread.process];
    // Sources without thread ids have only names to go by.
    const StringId name = thread.tid != 0             ? StringId{}
                          : thread.name != StringId{} ? thread.name
                                                      : process.name;
    const auto key = std::tuple(process.host, process.pid, process.start_ns, thread.tid, name);
    by_row_.push_back(known_.emplace(key, known_.size()).first->second);
  }
}

}  // namespace perfd
