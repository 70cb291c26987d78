#include "object/helper/instruction_set.h"

#include "object/protocol/cursor.h"

namespace perfd {

const InstructionSet kInstructionSet{.elf_machine = EM_X86_64,
                                     .direct_call_bytes = 5,
                                     .nop = "\x90",
                                     .mark_arguments = "8@%rdi 8@%rsi"};

bool IsUsualReturnAddress(ValueRule::How how, int64_t offset) {
  return how == ValueRule::How::kAtCfa && offset == -8;
}

// No compiler starts a function with `mov %rbx, %rsp`.
bool IsContextTrampoline(const ElfFile& file, uint64_t address) {
  constexpr std::string_view kEndbr64 = "\xf3\x0f\x1e\xfa";
  std::string_view code = file.BytesAt(address);
  if (code.starts_with(kEndbr64)) code.remove_prefix(kEndbr64.size());
  return code.starts_with("\x48\x89\xdc");
}

// glibc ends the parent's table at the system call.
bool SplitsThreads(const ElfFile& /*file*/, uint64_t /*begin*/, uint64_t /*end*/) { return false; }

// A function with a frame keeps its caller's rbp just below the return address.
UnwindRule GoRule(GoPlace place) {
  const int64_t depth_bytes = place.depth_bytes;
  // A call that a signal handler has made up looks like any other.
  const auto kind =
      place.kind == UnwindRule::Kind::kInjected ? UnwindRule::Kind::kPlain : place.kind;
  // rawVforkSyscall pops its return address, since the child will overwrite the stack.
  if (depth_bytes == -8 && kind == UnwindRule::Kind::kPlain)
    return {0, UnwindRule::Kind::kInVfork, kR12};
  if (depth_bytes <= 0) return {8, kind};
  if (kind == UnwindRule::Kind::kStackSwitch) return {16, kind, kRbp, {0, 2}};
  return {static_cast<int32_t>(depth_bytes + 8), kind, kRsp, {0, 2}};
}

// lea distance(%rip), register
std::vector<uint64_t> PossibleMentionsIn(std::string_view code, uint64_t address) {
  std::vector<uint64_t> mentions;
  for (size_t at = 0; (at = code.find('\x8d', at + 1)) != code.npos;) {
    if ((code[at - 1] & 0xfb) != 0x48 || (ReadAt<uint8_t>(code, at + 1) & 0xc7) != 0x05) continue;
    const auto distance = ReadAt<int32_t>(code, at + 2);
    // The large code model has a function take the address of this very instruction.
    if (distance != -7) mentions.push_back(address + at + 6 + distance);
  }
  return mentions;
}

std::vector<uint64_t> PossibleCallsOf(uint64_t target, std::string_view code, uint64_t address) {
  std::vector<uint64_t> calls;
  for (size_t at = code.find('\xe8'); at != code.npos; at = code.find('\xe8', at + 1)) {
    const uint64_t next = address + at + kInstructionSet.direct_call_bytes;
    if (next + ReadAt<int32_t>(code, at + 1) == target) calls.push_back(address + at);
  }
  return calls;
}

}  // namespace perfd
