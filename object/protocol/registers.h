// The registers of the instruction set that perfd is built for, by their DWARF numbers. Code that
// is not about one instruction set uses only these names:
//
//   kRegisterCount         of those that can play a part in finding a caller
//   kProgramCounter, kStackPointer, kFramePointer
//   kReturnAddressColumn   where unwind tables describe the return address
//   kCalleeSaved           those that an UnwindRule restores
//   kPushedByCallBytes     what a call instruction puts on the stack
#pragma once

#include <array>
#include <cstdint>

#if defined(__x86_64__)
#include "object/protocol/x86_64.h"
#else
#error "perfd supports only x86-64"
#endif

namespace perfd {

inline constexpr size_t kWordBytes = 8;
using Registers = std::array<uint64_t, kRegisterCount>;

}  // namespace perfd
