// Arbitrary bytes as a target's stack and unwind tables, for property tests and the fuzzer.
#pragma once

#include <string_view>

#include "daemon/unwind/unwinder.h"

namespace perfd::test {

// A process that has libc, generated code and a missing file mapped.
class HostileTarget {
 public:
  HostileTarget();

  // Reads the bytes as registers and two stacks. True if the result keeps the unwinder's promises:
  // frames lie in their mappings, are no more than the stacks can hold, and are repeatable.
  bool UnwindsSafely(std::string_view bytes);

  size_t deepest() const { return deepest_; }

 private:
  std::unique_ptr<ObjectStore> objects_;
  Unwinder unwinder_;
  AddressSpace space_;
  size_t deepest_ = 0;
};

// Reads the bytes as call frame instructions, and applies each row's rule to them as a stack. True
// if no step lowers the stack pointer, and compact rules do what general ones do.
bool StepsSafely(std::string_view bytes);

}  // namespace perfd::test
