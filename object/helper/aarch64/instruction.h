// The few kinds of arm64 instruction that move the stack or the program counter, as the Arm
// Architecture Reference Manual (part C4) encodes them. Register 31 is sp as a base or in a sum.
#pragma once

#include <cstdint>
#include <optional>

#include "object/helper/elf_file.h"
#include "object/protocol/cursor.h"

namespace perfd::a64 {

inline constexpr uint64_t kBytes = 4;
inline constexpr uint32_t kSystemCall = 0xd4000001;  // svc #0
inline constexpr uint32_t kCallTarget = 0xd503245f;  // bti c
inline constexpr uint8_t kNoRegister = 0xff;

// A load or a store at a constant distance from a register.
struct Transfer {
  bool loads = false;
  uint8_t base = 0;
  int64_t offset = 0;  // of the first word, from what the base held before
  int64_t moves_base = 0;
  uint8_t first = kNoRegister;  // unless it is a whole general register
  uint8_t second = kNoRegister;
};

struct Instruction {
  constexpr bool Is(uint32_t mask, uint32_t pattern) const { return (word & mask) == pattern; }
  constexpr uint32_t Bits(int lowest, int count) const { return word >> lowest & ~(~0U << count); }
  constexpr int64_t Signed(int lowest, int count) const {
    return static_cast<int32_t>(word << (32 - lowest - count)) >> (32 - count);
  }
  constexpr uint8_t result() const { return Bits(0, 5); }
  constexpr uint8_t operand() const { return Bits(5, 5); }

  // With or without pointer authentication.
  constexpr bool IsReturn() const { return Is(0xfffff000, 0xd65f0000); }
  constexpr bool IsIndirectJump() const { return Is(0xfefff000, 0xd61f0000); }
  constexpr bool IsIndirectCall() const { return Is(0xfefff000, 0xd63f0000); }
  constexpr bool IsDirectCall() const { return Is(0xfc000000, 0x94000000); }
  constexpr bool IsCall() const { return IsDirectCall() || IsIndirectCall(); }
  constexpr bool IsJump() const { return Is(0xfc000000, 0x14000000); }
  // udf, brk or hlt
  constexpr bool IsTrap() const {
    return Is(0xffff0000, 0) || Is(0xffe0001f, 0xd4200000) || Is(0xffe0001f, 0xd4400000);
  }
  constexpr uint8_t ReturnsThrough() const { return Bits(11, 1) != 0 ? 30 : operand(); }

  // How far a direct call, a jump or a conditional branch goes.
  constexpr std::optional<int64_t> Distance() const {
    if (IsJump() || IsDirectCall()) return 4 * Signed(0, 26);
    if (Is(0xff000000, 0x54000000) || Is(0x7e000000, 0x34000000)) return 4 * Signed(5, 19);
    if (Is(0x7e000000, 0x36000000)) return 4 * Signed(5, 14);
    return std::nullopt;
  }

  // Of `adrp`, and of `adr`, at that address.
  constexpr std::optional<uint64_t> PageTaken(uint64_t at) const {
    if (!Is(0x9f000000, 0x90000000)) return std::nullopt;
    return (at & -uint64_t{4096}) + 4096 * (4 * Signed(5, 19) + Bits(29, 2));
  }
  constexpr std::optional<uint64_t> AddressTaken(uint64_t at) const {
    if (!Is(0x9f000000, 0x10000000)) return std::nullopt;
    return at + 4 * Signed(5, 19) + Bits(29, 2);
  }

  // What `add` or `sub` adds to a whole register. `mov` to or from sp is one of them.
  constexpr std::optional<int64_t> Addend() const {
    if (!Is(0xbf800000, 0x91000000)) return std::nullopt;
    const int64_t amount = int64_t{Bits(10, 12)} << 12 * Bits(22, 1);
    return Bits(30, 1) != 0 ? -amount : amount;
  }

  // The register that any arithmetic writes, with 31 only for sp.
  constexpr uint8_t Written() const {
    if (Is(0xffa0f800, 0x04205000)) return result();  // addvl and addpl
    if (!Is(0x1c000000, 0x10000000) && !Is(0x0e000000, 0x0a000000)) return kNoRegister;
    const bool knows_sp = Is(0xbf800000, 0x91000000) || Is(0xbfe00000, 0x8b200000) ||
                          (Is(0x9f800000, 0x92000000) && Bits(29, 2) != 3);
    return result() != 31 || knows_sp ? result() : kNoRegister;
  }

  constexpr std::optional<Transfer> AsTransfer() const {
    if (Is(0x3a000000, 0x28000000)) return AsPair();
    const bool scaled = Is(0x3b000000, 0x39000000);
    if (!scaled && !Is(0x3b200000, 0x38000000)) return std::nullopt;
    Transfer transfer{.loads = Bits(22, 1) != 0, .base = operand()};
    if (Is(0xc4800000, 0xc0000000)) transfer.first = result();
    transfer.offset = scaled ? int64_t{Bits(10, 12)} << Bits(30, 2) : Signed(12, 9);
    return scaled ? transfer : Indexed(transfer, Bits(10, 2));
  }

  uint32_t word = 0;

 private:
  constexpr Transfer AsPair() const {
    const bool is_vector = Bits(26, 1) != 0;
    const int64_t unit = 4 << (is_vector ? Bits(30, 2) : Bits(31, 1));
    Transfer transfer{Bits(22, 1) != 0, operand(), unit * Signed(15, 7)};
    if (!is_vector && unit == 8) {
      transfer.first = result();
      transfer.second = Bits(10, 5);
    }
    return Indexed(transfer, Bits(23, 2));
  }

  static constexpr Transfer Indexed(Transfer transfer, uint32_t mode) {
    constexpr uint32_t kAfterwards = 1, kBeforehand = 3;
    if (mode == kAfterwards || mode == kBeforehand) transfer.moves_base = transfer.offset;
    if (mode == kAfterwards) transfer.offset = 0;
    return transfer;
  }
};

// `udf` outside the file.
inline Instruction At(const ElfFile& file, uint64_t address) {
  return {ReadAt<uint32_t>(file.BytesAt(address), 0)};
}

}  // namespace perfd::a64
