// daemon/unwind/instruction_set.h for x86-64.
#pragma once

#include <sys/ucontext.h>

#include <cstddef>

#include "object/protocol/unwind_rule.h"

namespace perfd {

constexpr size_t ReturnAddressDepth(const UnwindRule& /*rule*/) { return kWordBytes; }
constexpr uint64_t CodeAddress(uint64_t pointer) { return pointer; }

// rbp points at the caller's rbp, which lies just below the return address.
inline constexpr UnwindRule kFrameRecordRule{
    .cfa_offset = 16, .cfa_register = kRbp, .saved = {0, 2}};
inline constexpr bool kFrameRecordEndsFrame = true;

inline GeneralRule SignalFrameRule() {
  constexpr int kSlots[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                            REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                            REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  GeneralRule rule{.cfa = {.how = ValueRule::How::kRegister,
                           .source = kRsp,
                           .offset = offsetof(ucontext_t, uc_mcontext.gregs)},
                   .signal_frame = true};
  for (uint8_t number = 0; number < kRegisterCount; ++number) {
    rule.registers.push_back(
        {.target = number, .how = ValueRule::How::kAtCfa, .offset = int64_t{8} * kSlots[number]});
  }
  return rule;
}

inline uint64_t SystemCallResult(const Registers& registers) { return registers[kRax]; }

}  // namespace perfd
