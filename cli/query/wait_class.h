// What a wait is for, and what it says of its thread. The kernel sees a futex or a poll; the names
// of its callers tell a mutex from an empty queue. docs/answers.md has the rules.
#pragma once

#include <optional>
#include <vector>

#include "cli/query/frame_clues.h"
#include "proto/tables.h"

namespace perfd {

// The tables must outlive it, and may grow.
class WaitClassifier {
 public:
  explicit WaitClassifier(const Tables& tables) : tables_(&tables) {}

  // The site, with `waits_for` and `wait_kind` filled in. Its stack must be as it was captured.
  Site Classified(Site site);
  // The same, but quicker the next time.
  Site Classified(SiteId id);

 private:
  // What a stack's innermost frames say together.
  struct Clues {
    WaitsFor waits_for{};
    bool sleeps = false;
    bool puts = false;
    bool polls_for_it = false;  // one of Ruby's threads waits in poll, to hear of signals meanwhile
  };

  const FrameClues& CluesOf(FrameId id);
  const Clues& CluesOf(StackId stack);
  bool AwaitsCollector(StackId stack);
  Clues Gather(StackId stack);
  Site OfTask(Site site);

  const Tables* tables_;
  std::vector<std::optional<std::pair<WaitsFor, WaitKind>>> by_site_;
  std::vector<std::optional<FrameClues>> by_frame_;
  std::vector<std::optional<Clues>> by_stack_;
  // By stack.
  std::vector<bool> in_request_;
  std::vector<bool> in_reader_;
};

// The name of the system call that the stack ends in, without its prefix; or empty.
std::string_view SystemCallName(const Tables& tables, StackId stack);
// That call's frame, or none.
FrameId SystemCallOf(const Tables& tables, StackId stack);

// Whether a running stack only burns CPU until another thread is ready, as OpenMP and MPI do.
bool IsSpinning(const Tables& tables, StackId stack);

}  // namespace perfd
