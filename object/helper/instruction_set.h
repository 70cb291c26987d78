// All that the helper knows of an instruction set, besides its registers. The folder that is named
// after the build's processor, such as x86_64/, defines these. The code in a file is untrusted.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "object/helper/elf_file.h"
#include "object/protocol/unwind_rule.h"

namespace perfd {

class Binary;

struct InstructionSet {
  std::string_view name;  // for people
  uint16_t elf_machine;
  uint8_t shortest_instruction_bytes;  // the unit of distance in Go's tables
  uint8_t direct_call_bytes;
  std::string_view nop;
  std::string_view mark_arguments;  // as the notes of <perfd/span.h> describe them
};
extern const InstructionSet kInstructionSet;

// Unwinding.

// The rule for code that no table covers, such as musl, PLTs, start files and hand-written
// assembly. It knows the sequences around clone, vfork and the return from a signal. `address` is
// that of the next instruction to run.
UnwindRule InferRule(Binary& binary, uint64_t address, bool after_call);

// Whether a table that says this of the return address has it where an UnwindRule expects it.
bool IsUsualReturnAddress(ValueRule::How how, int64_t offset);

// False if the bytes before the address are no call, so that nothing returns there by itself.
bool CallMayEndAt(const ElfFile& file, uint64_t address);

// Whether the function is glibc's __start_context, which makecontext plants as a return address.
bool IsContextTrampoline(const ElfFile& file, uint64_t address);

// The rule of Go code that has moved the stack pointer this far since its function's entry.
UnwindRule GoRule(UnwindRule::Kind kind, int64_t depth_bytes);

// Naming.

// The address of the pointer that the stub around `address` in a PLT section jumps through.
std::optional<uint64_t> PltSlot(const ElfFile& file, const Elf64_Shdr& plt, uint64_t address);

// Placing probes.

// An instruction that does not lead to the next.
struct Branch {
  enum class Kind : uint8_t { kReturn, kCall, kJump, kIndirectJump };
  Kind kind{};
  uint64_t address = 0;
  uint64_t target = 0;  // of a direct call or jump
  bool conditional = false;
};

// Those in the code, which is at `address`, but for indirect calls and switch statements. Nothing
// unless all of it is instructions: a breakpoint anywhere else would corrupt the program.
std::optional<std::vector<Branch>> BranchesIn(std::string_view code, uint64_t address);

// The addresses in the code whose bytes read as a direct call of `target`. Some may be data, or the
// middle of another instruction.
std::vector<uint64_t> PossibleCallsOf(uint64_t target, std::string_view code, uint64_t address);

}  // namespace perfd
