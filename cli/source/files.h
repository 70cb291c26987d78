// Files as a source: recordings, and the other tools' formats that perfd reads.
#pragma once

#include <string>
#include <vector>

#include "base/units.h"
#include "cli/source/source.h"

namespace perfd {

// "-" is standard input. `count_ns` is what 1 stands for in a file whose counts have no unit.
// Errors name the file, and the line or byte.
Source FileSource(std::vector<std::string> paths, int64_t count_ns = kMicrosecond);

// A recording that is in memory.
Source RecordedSource(std::string bytes);

}  // namespace perfd
