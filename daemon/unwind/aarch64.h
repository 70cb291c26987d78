// daemon/unwind/instruction_set.h for arm64.
#pragma once

#include <cstddef>

#include "object/protocol/unwind_rule.h"

namespace perfd {

constexpr size_t ReturnAddressDepth(const UnwindRule& rule) {
  return kWordBytes * rule.saved[kLinkSlot];
}

// The signature fills the bits that the kernel does not use for addresses. The daemon has the same
// ones as its targets, so the CPU can strip it. One without pointer authentication does nothing.
inline uint64_t CodeAddress(uint64_t pointer) {
#ifdef __aarch64__
  asm("mov x30, %0; hint 7 /* xpaclri */; mov %0, x30" : "+r"(pointer) : : "x30");
  return pointer;
#else
  return pointer << 16 >> 16;
#endif
}

// x29 points at the caller's x29, and the return address follows. gcc puts a frame's locals above
// the two, so the caller's stack pointer may be further up.
inline constexpr UnwindRule kFrameRecordRule = [] {
  UnwindRule rule{.cfa_offset = 16, .cfa_register = kFramePointer};
  rule.saved[kFramePointerSlot] = 2;
  rule.saved[kLinkSlot] = 1;
  return rule;
}();
inline constexpr bool kFrameRecordEndsFrame = false;

// A siginfo_t, and then a ucontext_t whose registers are in DWARF's order.
inline GeneralRule SignalFrameRule() {
  constexpr int64_t kFirstRegister = 128 + 184;
  GeneralRule rule{
      .cfa = {.how = ValueRule::How::kRegister, .source = kStackPointer, .offset = kFirstRegister},
      .signal_frame = true};
  for (uint8_t number = 0; number < kRegisterCount; ++number) {
    rule.registers.push_back(
        {.target = number, .how = ValueRule::How::kAtCfa, .offset = int64_t{8} * number});
  }
  return rule;
}

inline uint64_t SystemCallResult(const Registers& registers) { return registers[0]; }

}  // namespace perfd
