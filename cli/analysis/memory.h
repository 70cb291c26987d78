// Resident memory over time, from the processes' readings.
#pragma once

#include <vector>

#include "cli/query/profile.h"

namespace perfd {

// It holds until the next.
struct MemoryLevel {
  int64_t time_ns = 0;
  int64_t rss_bytes = 0;
};

struct ProcessMemory {
  ProcessId process{};  // its last row: an exec starts another
  std::vector<MemoryLevel> levels;
  int64_t peak_bytes = 0;
};

struct MemoryHistory {
  std::vector<ProcessMemory> processes;
  std::vector<MemoryLevel> total;
  std::vector<int64_t> grown_bytes;  // by site
};

// Each rise between two readings is shared among the process's running samples between them. If
// any of those were handling a page fault, which is how memory becomes resident, they take it all.
MemoryHistory TraceMemory(const Profile& profile);

}  // namespace perfd
