// How to get from a frame to its caller's. The CFA is the caller's stack pointer before its call.
// Registers have their DWARF numbers.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "object/protocol/registers.h"
#include "object/protocol/wire.h"

namespace perfd {

// The rule of nearly all code: the CFA is a register plus a constant, the saved registers lie
// below it, and the return address is where the call left it or among them.
struct UnwindRule {
  enum class Kind : uint8_t {
    kNone,
    kPlain,
    kInferred,     // plain, but read from the instructions and not from a table
    kAfterClone,   // inferred, but a root in the new thread, where clone returned 0
    kInVfork,      // musl's or Go's, which keeps its return address in `cfa_register`
    kGeneral,      // `cfa_offset` is the index of a GeneralRule
    kRoot,         // nothing called this
    kPlantedRoot,  // a root that is returned to without having called, like makecontext's
    kSignal,       // the kernel's signal frame is at the stack pointer
    kStackSwitch,  // Go's system stack ends here, and the goroutine's own goes on
    kStackGrowth,  // the same, but its stack is being moved, so it goes on where it saved its place
    kFiberStart,   // as a caller's place: a return address that a library of fibers planted
    kBeforeEntry,  // a function's last byte, and no call's: plain, but in a caller kFiberStart
    kInjected,  // Go's on arm64: the caller was interrupted, and its link register lies at the CFA
    kLast = kInjected,
  };

  int32_t cfa_offset = 0;
  Kind kind = Kind::kNone;
  uint8_t cfa_register = kStackPointer;
  // For each of kCalleeSaved: words below the CFA, or 0 if it is unchanged.
  std::array<SavedSlot, kCalleeSaved.size()> saved{};

  bool operator==(const UnwindRule&) const = default;
};

// How to compute one value of the caller's.
struct ValueRule {
  enum class How : uint8_t {
    kUnchanged,
    kUndefined,
    kAtCfa,     // stored at CFA + offset
    kCfa,       // CFA + offset
    kRegister,  // source + offset
    kAtExpression,
    kExpression,
  };

  uint8_t target = 0;
  How how = How::kUnchanged;
  uint8_t source = 0;
  int64_t offset = 0;
  std::string expression;  // DWARF's
  PERFD_FIELDS(target, how, source, offset, expression)
};

struct GeneralRule {
  ValueRule cfa;
  std::vector<ValueRule> registers;  // those that change
  bool signal_frame = false;         // the caller was interrupted, and made no call
  PERFD_FIELDS(cfa, registers, signal_frame)
};

// The rules of one aligned block of a file.
struct RuleBlock {
  static constexpr uint64_t kBytes = 16 << 10;
  struct Row {
    uint16_t begin;  // in the block; the row lasts until the next
    uint16_t rule;   // index
  };

  std::vector<Row> rows;  // ascending, from 0
  std::vector<UnwindRule> rules;
  std::vector<GeneralRule> general;
  PERFD_FIELDS(rows, rules, general)
};

}  // namespace perfd
