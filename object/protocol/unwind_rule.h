// How to get from a frame to its caller's. The CFA is the caller's stack pointer before its call.
// Registers have their DWARF numbers.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "object/protocol/wire.h"

namespace perfd {

inline constexpr size_t kRax = 0;
inline constexpr size_t kRdx = 1;
inline constexpr size_t kRbp = 6;
inline constexpr size_t kRsp = 7;
inline constexpr size_t kR12 = 12;
inline constexpr size_t kRip = 16;
inline constexpr size_t kRegisterCount = 17;
inline constexpr std::array<uint8_t, 6> kCalleeSaved = {3, kRbp, 12, 13, 14, 15};

// The rule of nearly all code: the CFA is a register plus a constant, and the return address and
// the saved registers lie below it.
struct UnwindRule {
  enum class Kind : uint8_t {
    kNone,
    kPlain,
    kInferred,     // plain, but read from the instructions and not from a table
    kAfterClone,   // inferred, except that in the new thread, where rax is 0, it is a root
    kInVfork,      // musl's or Go's, which keeps its return address in `cfa_register`
    kGeneral,      // `cfa_offset` is the index of a GeneralRule
    kRoot,         // nothing called this
    kPlantedRoot,  // a root that is returned to without having called, like makecontext's
    kSignal,       // the kernel's signal frame is at the stack pointer
    kStackSwitch,  // Go's system stack ends here, and the goroutine's own goes on
    kLast = kStackSwitch,
  };

  int32_t cfa_offset = 0;
  Kind kind = Kind::kNone;
  uint8_t cfa_register = kRsp;
  std::array<uint8_t, 6> saved{};  // for each of kCalleeSaved: words below the CFA; 0 if unchanged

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
