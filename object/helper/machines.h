// What naming needs to know of each instruction set. Every build has all of them, so that it can
// name another machine's recordings.
#pragma once

#include <libelf.h>

#include <cstdint>
#include <optional>

namespace perfd {

class ElfFile;

struct Machine {
  uint16_t elf_machine;
  uint8_t shortest_instruction_bytes;  // the unit of distance in Go's tables
  uint8_t return_address_column;
  uint32_t relative_relocation;  // a pointer is its addend, moved with the file
  uint32_t symbol_relocation;    // a pointer is a symbol's address plus the addend
  // The address of the pointer that the stub around `address` in a PLT section jumps through.
  std::optional<uint64_t> (*plt_slot)(const ElfFile& file, const Elf64_Shdr& plt, uint64_t address);
};

// Null unless it is x86-64 or arm64.
const Machine* FindMachine(uint16_t elf_machine);

}  // namespace perfd
