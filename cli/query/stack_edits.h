// What a query does to the stacks that it keeps. Each edit is made once, as a stack is imported.
#pragma once

#include "cli/filter/filters.h"
#include "cli/query/stack_matcher.h"
#include "cli/query/wait_class.h"

namespace perfd {

struct StackEdits {
  // Ends each wait's stack at its system call or fault. What lies beneath is mostly the way to the
  // scheduler, which would otherwise own all the waiting.
  bool end_waits_at_kernel = false;
  // Gives every sample a stack: [unsampled], [lost] or [no stack] if it has none, and a [cut] root
  // above one that stops short.
  bool mark_gaps = false;
  // Ends the stack of each wait with its state, such as [blocked: disk], for formats that have only
  // stacks.
  bool mark_states = false;
};

// Also says what each wait is for (WaitClassifier), and takes frames out of every stack, the
// wakers' too: those that `hidden` matches, the kernel's with --no-kernel, and without --native an
// interpreter's own, where a script's can show instead. `hidden` and `waits` must be kept up with
// the tables, and outlive the importers.
ImporterFactory EditingImporters(StackEdits edits, const Filters& filters,
                                 const StackMatcher& hidden, std::optional<WaitClassifier>& waits);

}  // namespace perfd
