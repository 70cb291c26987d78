#include "object/helper/instruction_set.h"

#include <limits>

#include "object/helper/aarch64/instruction.h"

namespace perfd {
namespace {

template <class Visit>
void ForEachInstruction(std::string_view code, uint64_t address, Visit visit) {
  for (size_t at = 0; at + a64::kBytes <= code.size(); at += a64::kBytes) {
    visit(a64::Instruction{ReadAt<uint32_t>(code, at)}, address + at);
  }
}

CodeStep::Kind KindOfStep(a64::Instruction instruction) {
  if (instruction.IsReturn()) return CodeStep::Kind::kReturn;
  if (instruction.IsCall()) return CodeStep::Kind::kCall;
  if (instruction.IsIndirectJump()) return CodeStep::Kind::kIndirectJump;
  if (instruction.IsTrap()) return CodeStep::Kind::kTrap;
  return instruction.Distance() ? CodeStep::Kind::kJump : CodeStep::Kind::kPlain;
}

}  // namespace

const InstructionSet kInstructionSet{.elf_machine = EM_AARCH64,
                                     .direct_call_bytes = a64::kBytes,
                                     .nop = "\x1f\x20\x03\xd5",
                                     .mark_arguments = "8@x0 8@x1"};

// The link register is one of those that a rule restores.
bool IsUsualReturnAddress(ValueRule::How /*how*/, int64_t /*offset*/) { return true; }

// mov x0, x19; and then a test of x0, which is the next context.
bool IsContextTrampoline(const ElfFile& file, uint64_t address) {
  if (a64::At(file, address).word == a64::kCallTarget) address += a64::kBytes;
  return a64::At(file, address).word == 0xaa1303e0 &&
         a64::At(file, address + a64::kBytes).Is(0xfe00001f, 0xb4000000);
}

// A function with a frame keeps its return address at the stack pointer, and its caller's x29 in
// the word below. Its own x29 points at that word.
UnwindRule GoRule(GoPlace place) {
  if (place.depth_bytes <= 0) return {0, place.kind};
  if (place.depth_bytes / 8 >= std::numeric_limits<SavedSlot>::max()) return {};
  UnwindRule rule{static_cast<int32_t>(place.depth_bytes), place.kind};
  rule.saved[kLinkSlot] = place.frame_bytes / 8;
  rule.saved[kFramePointerSlot] = place.frame_bytes / 8 + 1;
  if (place.kind == UnwindRule::Kind::kStackSwitch) {
    rule.cfa_register = kFramePointer;
    rule.cfa_offset = static_cast<int32_t>(place.frame_bytes + 8);
  }
  return rule;
}

// It follows no table, so a function with a switch statement is refused if that hides a way out.
std::optional<CodeStep> DecodeStep(const ElfFile& file, uint64_t address,
                                   const KnownRegisters& /*before*/) {
  if (address % a64::kBytes != 0 || file.BytesAt(address).size() < a64::kBytes) return std::nullopt;
  const a64::Instruction instruction = a64::At(file, address);
  CodeStep step{.kind = KindOfStep(instruction), .address = address, .next = address + a64::kBytes};
  if (const std::optional<int64_t> distance = instruction.Distance()) {
    step.target = address + *distance;
  }
  step.conditional = step.kind == CodeStep::Kind::kJump && !instruction.IsJump();
  step.mentions = instruction.AddressTaken(address).value_or(0);
  const a64::Transfer transfer = instruction.AsTransfer().value_or(a64::Transfer{});
  step.moves_stack = instruction.Written() == kStackPointer ||
                     (transfer.base == kStackPointer && transfer.moves_base != 0);
  return step;
}

std::vector<uint64_t> PossibleMentionsIn(std::string_view code, uint64_t address) {
  std::vector<uint64_t> mentions;
  ForEachInstruction(code, address, [&](a64::Instruction instruction, uint64_t at) {
    // `ldr`, of a constant among the code.
    if (instruction.Is(0x3b000000, 0x18000000)) {
      mentions.push_back(at + 4 * instruction.Signed(5, 19));
    }
  });
  return mentions;
}

std::vector<uint64_t> PossibleCallsOf(uint64_t target, std::string_view code, uint64_t address) {
  std::vector<uint64_t> calls;
  ForEachInstruction(code, address, [&](a64::Instruction instruction, uint64_t at) {
    if (instruction.IsDirectCall() && at + instruction.Distance().value_or(0) == target) {
      calls.push_back(at);
    }
  });
  return calls;
}

}  // namespace perfd
