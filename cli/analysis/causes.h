// Charges, grouped into the things that a person would call causes.
#pragma once

#include <vector>

#include "cli/analysis/breakdown.h"
#include "cli/analysis/charge.h"

namespace perfd {

// One program running some code, or waiting for one thing at one place. A wait for a CPU belongs to
// the code that then ran, so that a busy machine changes a cause's time and not its name.
struct Cause {
  State state{};      // never kRunnable
  SiteId site{};      // its heaviest
  ThreadId thread{};  // the one that has the most of it
  size_t threads = 0;
  size_t processes = 0;
  bool one_command = false;  // that thread's command line has most of it
  // The function that stands for it, at its costliest line, and then that function's callers.
  std::vector<FrameId> frames;
  bool collects = false;  // all of its program's garbage collection, on whichever threads
  bool spread = false;    // over many functions beneath the first
  FrameId leaf{};         // what mostly ran beneath the first, if that is not the user's
  uint32_t link = 0;      // the heaviest

  Weight own;  // with the waits for a CPU
  TotalNs cpu_wait_ns = 0;
  TotalNs others_ns = 0;
  std::vector<Charge> charges;

  TotalNs ns() const { return own.ns + others_ns; }
};

// The heaviest first. Only the first `described` get their frames. `foreign_share` of the waits for
// a CPU is not the program's doing, and is left out of the ranking: else a busy machine would
// favour whichever code happens to wake most often.
std::vector<Cause> GroupCauses(const Breakdown& breakdown, const std::vector<Charge>& all,
                               size_t described, double foreign_share = 0);

// Tells the samples of one cause's code, on the path or off it. All must outlive the result.
std::function<bool(const Sample&)> MembersOf(const Breakdown& breakdown, const Cause& cause,
                                             const std::vector<Cause>& all);

}  // namespace perfd
