// What unwinding and placing probes need to know of the build's instruction set, besides its
// registers. The folder that is named after it, x86_64/ or aarch64/, defines these. The code in a
// file is untrusted.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "object/helper/elf_file.h"
#include "object/protocol/unwind_rule.h"

namespace perfd {

class Binary;

struct InstructionSet {
  uint16_t elf_machine;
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

// Whether a new thread starts within this function, whose table describes only its parent.
bool SplitsThreads(const ElfFile& file, uint64_t begin, uint64_t end);

// A place in a function of Go's.
struct GoPlace {
  UnwindRule::Kind kind{};
  int64_t depth_bytes = 0;  // how far the stack pointer has moved since the function's entry
  int64_t frame_bytes = 0;  // how far it first moved
};
UnwindRule GoRule(GoPlace place);

// Placing probes.

struct JumpTable {
  uint64_t address = 0;
  uint64_t origin = 0;   // what is added to an entry
  uint64_t entries = 0;  // as the range check before the jump says; 0 without one
  uint8_t entry_bytes = 0;
};

struct KnownValue {
  enum class Kind : uint8_t {
    kUnknown,
    kAddress,  // `number`
    kIndex,    // less than `number`
    kEntry,    // read from `table`
    kTarget,   // that, plus the table's origin
  };
  Kind kind = Kind::kUnknown;
  uint64_t number = 0;
  JumpTable table;
};

// What the instructions of one path have shown of the registers.
struct KnownRegisters {
  std::array<KnownValue, 16> values;
  std::optional<size_t> compared;  // the register that the flags are about
  uint64_t compared_with = 0;
};

// One instruction of a path. An address that it lacks is 0.
struct CodeStep {
  enum class Kind : uint8_t { kPlain, kReturn, kCall, kJump, kIndirectJump, kTrap };
  Kind kind{};
  uint64_t address = 0;
  uint64_t next = 0;
  uint64_t target = 0;    // of a direct call or jump
  uint64_t accesses = 0;  // the address that it reads or writes
  uint64_t mentions = 0;  // the address that it only takes
  bool conditional = false;
  bool moves_stack = false;
  std::optional<JumpTable> table;  // of an indirect jump
  KnownRegisters after;
  KnownRegisters after_jump;

  bool FallsThrough() const { return kind == Kind::kPlain || kind == Kind::kCall || conditional; }
};

// Nothing if the bytes there are no instruction.
std::optional<CodeStep> DecodeStep(const ElfFile& file, uint64_t address,
                                   const KnownRegisters& before);

// The addresses that the code, which is at `address`, seems to take with a relative instruction.
std::vector<uint64_t> PossibleMentionsIn(std::string_view code, uint64_t address);

// The addresses in the code whose bytes read as a direct call of `target`. Some may be data, or the
// middle of another instruction.
std::vector<uint64_t> PossibleCallsOf(uint64_t target, std::string_view code, uint64_t address);

}  // namespace perfd
