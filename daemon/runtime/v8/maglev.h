// Maglev, the middle tier from Node 24, records no source positions. At each call it records how to
// rebuild the interpreter's frames, and that says which functions are there, and where.
#pragma once

#include <vector>

#include "daemon/runtime/v8/heap.h"
#include "daemon/runtime/v8/layout.h"

namespace perfd::v8 {

struct BytecodePlace {
  uint64_t literal = 0;  // the function's place among the code's literals
  int32_t offset = 0;
};

// The innermost first. Empty unless a call returns to this address.
std::vector<BytecodePlace> MaglevPlaces(const Heap& heap, const Layout& layout, uint64_t code,
                                        uint64_t start, uint64_t return_address);

}  // namespace perfd::v8
