// The registers of the instruction set that perfd is built for, by their DWARF numbers. Code that
// is not about one instruction set uses only these names:
//
//   kRegisterCount         of those that can play a part in finding a caller
//   kProgramCounter, kStackPointer, kFramePointer
//   kReturnAddressColumn   where unwind tables describe the return address
//   kCalleeSaved           those that an UnwindRule restores, and SavedSlot, which says from where
//   kFramePointerSlot      the frame pointer's place among them
//   kPushedByCallBytes     what a call instruction puts on the stack
//
// Tests define PERFD_RULES_OF_AARCH64, to try arm64's rules on any machine.
#pragma once

#include <array>
#include <cstdint>

#if defined(__aarch64__) || defined(PERFD_RULES_OF_AARCH64)
#include "object/protocol/aarch64.h"
#else
#include "object/protocol/x86_64.h"
#endif

namespace perfd {

inline constexpr size_t kWordBytes = 8;
// A call leaves its return address in a register, which the callee saves if it needs to.
inline constexpr bool kHasLinkRegister = kPushedByCallBytes == 0;
using Registers = std::array<uint64_t, kRegisterCount>;

}  // namespace perfd
