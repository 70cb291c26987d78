// object/protocol/registers.h for arm64. DWARF's order is x0 to x30, sp, pc.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace perfd {

inline constexpr size_t kLinkRegister = 30;

inline constexpr size_t kRegisterCount = 33;
inline constexpr size_t kProgramCounter = 32;
inline constexpr size_t kStackPointer = 31;
inline constexpr size_t kFramePointer = 29;
inline constexpr size_t kReturnAddressColumn = kLinkRegister;
// x18 is here only so that an UnwindRule has no padding.
inline constexpr std::array<uint8_t, 13> kCalleeSaved = {
    18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, kFramePointer, kLinkRegister};
using SavedSlot = uint16_t;  // they are saved at the far end of a frame
inline constexpr size_t kFramePointerSlot = 11;
inline constexpr size_t kLinkSlot = 12;
inline constexpr size_t kPushedByCallBytes = 0;

}  // namespace perfd
