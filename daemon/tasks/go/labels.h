#pragma once

#include <vector>

#include "daemon/process/target_memory.h"
#include "proto/tables.h"

namespace perfd::go {

// Those that runtime/pprof set, in the order of their keys.
std::vector<Label> ReadLabels(TargetMemory& memory, uint32_t minor_version, uint64_t labels,
                              TableBuilder& rows);

}  // namespace perfd::go
