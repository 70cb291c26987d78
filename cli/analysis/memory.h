// Resident memory over time, from the processes' readings.
#pragma once

#include <span>
#include <vector>

#include "cli/query/profile.h"

namespace perfd {

// No machine has more, and sums of these cannot overflow.
inline constexpr int64_t kMostBytes = int64_t{1} << 44;

// It holds until the next.
struct MemoryLevel {
  int64_t time_ns = 0;
  int64_t rss_bytes = 0;
};

struct ProcessMemory {
  ProcessId process{};                  // its last row: an exec starts another
  std::vector<MemoryReading> readings;  // in order of time, and no part exceeds the whole
  int64_t peak_bytes = 0;
};

struct MemoryHistory {
  std::vector<ProcessMemory> processes;  // the largest first
  std::vector<size_t> of_row;            // by process row: its place in those, or their count
  std::vector<MemoryLevel> total;
};

MemoryHistory TraceMemory(const Profile& profile);

// By site. Each rise between two readings is shared among the process's running samples between
// them. If any of those were handling a page fault, they take it all.
std::vector<int64_t> GrownBytes(const Profile& profile, const MemoryHistory& history);

// The profile must outlive this.
class RunningSamples {
 public:
  RunningSamples(const Profile& profile, const MemoryHistory& history);

  // `process` is a place in the history's processes.
  std::span<const Sample* const> Between(size_t process, int64_t after_ns, int64_t until_ns) const;
  // The kernel is giving it a page: by any means, or with no trap, as for MAP_POPULATE.
  bool Faults(const Sample& sample) const { return trapped_[StackOf(sample)] || Populates(sample); }
  bool Populates(const Sample& sample) const {
    return mapping_[StackOf(sample)] && !trapped_[StackOf(sample)];
  }

 private:
  size_t StackOf(const Sample& sample) const { return Index(tables_[sample.site].stack); }

  const Tables& tables_;
  std::vector<std::vector<const Sample*>> by_process_;  // in order of time
  std::vector<bool> trapped_;                           // by stack
  std::vector<bool> mapping_;
};

}  // namespace perfd
