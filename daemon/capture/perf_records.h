// Reads forks, execs and mappings out of a perf event's ring.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "daemon/process/events.h"

namespace perfd {

// Appends the events between two positions in `ring`, whose size is a power of two. Each record
// must end with the pid, tid and time (sample_id_all).
void ParsePerfRecords(std::span<const std::byte> ring, uint64_t tail, uint64_t head,
                      std::vector<ProcessEvent>& events);

}  // namespace perfd
