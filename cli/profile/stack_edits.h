// Steps that change the stacks of a profile's samples. They add rows to its tables.
#pragma once

#include <vector>

#include "cli/profile/profile.h"

namespace perfd {

// By stack: whether one of its frames is marked.
std::vector<bool> StacksContaining(const Tables& tables, const std::vector<bool>& marked_frames);

// Takes the marked frames out of every stack, the wakers' too.
void HideFrames(Profile& profile, const std::vector<bool>& hidden_frames);

// Hides interpreters' own frames, in the stacks that have a script's frames to show instead.
void HideInterpreters(Profile& profile);

// Gives JIT frames the names that came later, where there are any, and drops their addresses.
void ApplyLateNames(Profile& profile, const std::vector<LateName>& names);

// Ends each wait's stack at its system call or fault. What lies beneath is mostly the way to the
// scheduler, which would otherwise own all the waiting.
void EndWaitsAtKernelEntry(Profile& profile);

// Ends the stack of each wait with its state, such as [blocked: disk], for formats that have only
// stacks.
void AddStateFrames(Profile& profile);

// Gives every sample a stack: [unsampled], [lost] or [no stack] if it has none, and a [cut] root
// above one that stops short. Apply it once, after any hiding.
void AddMarkerFrames(Profile& profile);

}  // namespace perfd
