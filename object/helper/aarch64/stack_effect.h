// Follows instructions without running them, to see what they do to the stack.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "object/helper/aarch64/instruction.h"
#include "object/protocol/unwind_rule.h"

namespace perfd {

// A place on the stack, relative to what sp or x29 held where the walk began.
struct StackPlace {
  uint8_t base = kStackPointer;
  int64_t offset = 0;
  bool operator==(const StackPlace&) const = default;
};

// What a path has done with one of kCalleeSaved.
struct SavedRegister {
  enum class Holds : uint8_t { kItsFirstValue, kWordOfStack, kUnknown };
  Holds holds = Holds::kItsFirstValue;
  StackPlace loaded_from;
  std::optional<StackPlace> stored_at;   // its first value
  std::optional<StackPlace> spilled_at;  // any other
};

// The state of one path, before the instruction at `address`.
struct CodePath {
  uint64_t address = 0;
  std::optional<StackPlace> sp = StackPlace{kStackPointer};
  std::optional<StackPlace> fp = StackPlace{kFramePointer};
  std::array<SavedRegister, kCalleeSaved.size()> saved{};
};

// Visits each instruction that can follow `start`, those behind the fewest calls first, until
// `visit` returns true or a few thousand have been seen. Calls are stepped over.
void WalkCode(const ElfFile& file, const CodePath& start,
              const std::function<bool(const CodePath&, a64::Instruction)>& visit);

}  // namespace perfd
