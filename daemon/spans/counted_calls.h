#pragma once

#include <cstdint>
#include <string>

namespace perfd {

// What one of the probes' counters has added since it was last read.
struct CountedCalls {
  uint64_t counter = 0;
  std::string function;
  int64_t count = 0;
};

}  // namespace perfd
