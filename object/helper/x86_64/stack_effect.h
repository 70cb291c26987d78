// Follows instructions without running them, to see what they do to the stack.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "object/helper/elf_file.h"
#include "object/protocol/unwind_rule.h"

namespace perfd {

// A place on the stack, relative to what rsp or rbp held where the walk began.
struct StackPlace {
  uint8_t base = kRsp;
  int64_t offset = 0;
  bool operator==(const StackPlace&) const = default;
};

// The state of one path, before the instruction at `address`.
struct CodePath {
  enum class Next : uint8_t { kOther, kReturn, kJumpThroughGot };  // a tail call is a return

  uint64_t address = 0;
  Next next = Next::kOther;
  std::optional<StackPlace> rsp = StackPlace{kRsp};
  std::optional<StackPlace> rbp = StackPlace{kRbp};
  // For each of kCalleeSaved: where the path first put it, and where it got it from otherwise.
  std::array<std::optional<StackPlace>, 6> pushed;
  std::array<std::optional<StackPlace>, 6> popped;
  bool just_restored = false;    // the last instruction popped one of them
  uint16_t call_alignments = 0;  // a bit for each value of rsp modulo 16 at a call

  void NoteCall();
  // Calls are made with the CFA and rsp both multiples of 16. A path that breaks this has run on,
  // past a call that never returns, into another function.
  bool CallsAligned(int64_t cfa_offset) const {
    return (call_alignments & ~(1 << (cfa_offset & 15))) == 0;
  }
};

// Visits each instruction that can follow `start`, those behind the fewest calls first, until
// `visit` returns true or a few thousand have been seen. Calls are stepped over.
void WalkCode(const ElfFile& file, const CodePath& start,
              const std::function<bool(const CodePath&)>& visit);

}  // namespace perfd
