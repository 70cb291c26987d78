// object/protocol/registers.h for x86-64. DWARF's order is rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp,
// r8 to r15, rip.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace perfd {

inline constexpr size_t kRax = 0;
inline constexpr size_t kRdx = 1;
inline constexpr size_t kRbx = 3;
inline constexpr size_t kRbp = 6;
inline constexpr size_t kRsp = 7;
inline constexpr size_t kR12 = 12;
inline constexpr size_t kRip = 16;

inline constexpr size_t kRegisterCount = 17;
inline constexpr size_t kProgramCounter = kRip;
inline constexpr size_t kStackPointer = kRsp;
inline constexpr size_t kFramePointer = kRbp;
inline constexpr size_t kReturnAddressColumn = kRip;
inline constexpr std::array<uint8_t, 6> kCalleeSaved = {kRbx, kRbp, kR12, 13, 14, 15};
using SavedSlot = uint8_t;
inline constexpr size_t kFramePointerSlot = 1;
inline constexpr size_t kPushedByCallBytes = 8;

}  // namespace perfd
