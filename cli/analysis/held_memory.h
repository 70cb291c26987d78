// Who held the memory at one instant, who churned it, and whose only grows.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "cli/analysis/breakdown.h"
#include "cli/analysis/memory.h"

namespace perfd {

// The pages that one line first touched.
struct MemoryHolder {
  uint32_t line = 0;  // a key of Breakdown::lines
  SiteId site{};      // these two held the most of them, or else touched the most
  ProcessId process{};
  int64_t held_bytes = 0;
  int64_t touched_bytes = 0;            // in all the time
  int64_t most_bytes = 0;               // that it ever held
  int64_t growth_bytes_per_second = 0;  // if it is steady
  // Of the held bytes, by the library function that touched them: a key of Breakdown::functions.
  std::vector<std::pair<uint32_t, int64_t>> beneath;  // the largest first

  int64_t churned_bytes() const { return std::max<int64_t>(touched_bytes - most_bytes, 0); }
};

enum class MemoryInstant : uint8_t { kPeak, kEnd, kBeforeKill };

struct HeldMemory {
  MemoryInstant instant{};
  int64_t time_ns = 0;
  ProcessId killed{};  // with kBeforeKill, the one process that all this is of
  // The processes' readings at that time, summed. Its sampled_bytes are all the holders', whatever
  // the filters left of them.
  MemoryReading sum;
  std::vector<MemoryHolder> holders;  // by held_bytes, then touched_bytes
};

// At the profile's end if `at_end` and anything was left then. Otherwise just before the latest
// kill for lack of memory, or else at the peak. None if no pages were followed.
std::optional<HeldMemory> FindHeldMemory(const Breakdown& breakdown, const MemoryHistory& history,
                                         bool at_end);

// What the first screen has to say of memory, which is often nothing.
struct MemoryNews {
  std::optional<HeldMemory> held;  // if it grew a lot, or a process was killed
  int64_t grown_bytes = 0;
  double fault_share = 0;  // of the time, if that is much
};
MemoryNews FindMemoryNews(const Breakdown& breakdown);

}  // namespace perfd
