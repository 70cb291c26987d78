// A call that keeps an event loop, asyncio's or Node's, from getting on with anything else.
#pragma once

#include <optional>

#include "cli/analysis/breakdown.h"

namespace perfd {

struct BlockedLoop {
  ThreadId thread{};
  SiteId site{};  // its heaviest
  TotalNs ns = 0;
  int64_t longest_ns = 0;  // of one call; 0 if calls cannot be told apart
  int functions = 1;       // of the user's, in the site's stack from the loop on
};

// The costliest, in a profile of threads.
std::optional<BlockedLoop> FindBlockedLoop(const Breakdown& breakdown);

}  // namespace perfd
