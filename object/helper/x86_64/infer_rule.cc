// InferRule and CallMayEndAt of object/helper/instruction_set.h.
#include <algorithm>

#include "object/helper/binary.h"
#include "object/helper/instruction_set.h"
#include "object/helper/x86_64/stack_effect.h"

namespace perfd {
namespace {

using namespace std::string_view_literals;
using InferredKind = UnwindRule::Kind;

constexpr uint64_t kMaxFunctionBytes = 16 << 10;
constexpr uint64_t kReferenceSearchBytes = 256 << 10;  // on each side
constexpr size_t kMaxStartsTried = 4;
constexpr int64_t kMaxFrameBytes = 1 << 30;
constexpr std::string_view kSyscall = "\x0f\x05";
constexpr std::string_view kVfork = "\x5a\xb8\x3a\0\0\0\x0f\x05"sv;  // pop %rdx, then the call
constexpr std::string_view kPopEndings = "\x5b\x5c\x5d\x5e\x5f";     // of the saved registers
constexpr std::string_view kClearEbp = "\x31\xed";

std::string_view BytesBefore(const ElfFile& file, uint64_t address, size_t count) {
  return file.BytesAt(address - count).substr(0, count);
}

// The restorer that a signal handler returns to: rt_sigreturn, and nothing else.
bool IsInSignalReturn(const ElfFile& file, uint64_t address) {
  for (const std::string_view code :
       {"\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv, "\xb8\x0f\0\0\0\x0f\x05"sv}) {
    for (const size_t into : {size_t{0}, code.size() - kSyscall.size(), code.size()}) {
      if (file.BytesAt(address - into).starts_with(code)) return true;
    }
  }
  return false;
}

// Between clone's system call and the branch where the new thread clears its frame pointer.
bool IsJustAfterClone(const ElfFile& file, uint64_t address) {
  constexpr size_t kReachBytes = 10;
  const size_t at = BytesBefore(file, address, kReachBytes).rfind(kSyscall);
  if (at == std::string_view::npos) return false;
  const std::string_view after = file.BytesAt(address - kReachBytes + at + kSyscall.size());
  return (after.starts_with("\x48\x85\xc0") || after.starts_with("\x85\xc0")) &&
         after.substr(0, kReachBytes).find(kClearEbp) != std::string_view::npos;
}

std::optional<UnwindRule> InferredRule(StackPlace cfa, uint8_t cfa_register, int64_t cfa_offset,
                                       const std::array<std::optional<StackPlace>, 6>& slots) {
  if (cfa_offset < 8 || cfa_offset > kMaxFrameBytes || cfa_offset % 8 != 0) return std::nullopt;
  UnwindRule rule{static_cast<int32_t>(cfa_offset), InferredKind::kInferred, cfa_register};
  for (size_t i = 0; i < slots.size(); ++i) {
    const StackPlace slot = slots[i].value_or(cfa);
    const int64_t words = (cfa.offset - slot.offset) / 8;
    if (slot.base == cfa.base && words > 1 && words <= UINT8_MAX) rule.saved[i] = words;
  }
  return rule;
}

// What must be on the stack now, for the code to get from here to a return.
std::optional<UnwindRule> RuleFromReturn(const ElfFile& file, uint64_t address, bool after_call) {
  CodePath start{.address = address};
  if (after_call) start.NoteCall();
  start.just_restored =
      !after_call && BytesBefore(file, address, 1).find_first_of(kPopEndings) == 0;
  std::optional<UnwindRule> rule;
  WalkCode(file, start, [&](const CodePath& path) {
    // V8's code does more after it has unlinked its frame, in ways that cannot be followed.
    const bool unlinked = path.popped[1] == StackPlace{kRbp, 0};
    if (!path.rsp || (path.next == CodePath::Next::kOther && !unlinked)) return false;
    StackPlace cfa{path.rsp->base, path.rsp->offset + 8};
    // The head of a PLT passes the dynamic linker two words.
    if (path.next == CodePath::Next::kJumpThroughGot &&
        BytesBefore(file, path.address, 6).starts_with("\xff\x35")) {
      cfa.offset += 16;
    }
    if (cfa.base == kRbp || path.CallsAligned(cfa.offset))
      rule = InferredRule(cfa, cfa.base, cfa.offset, path.popped);
    return rule.has_value();
  });
  return rule;
}

std::optional<CodePath> PathBetween(const ElfFile& file, uint64_t from, uint64_t to) {
  std::optional<CodePath> found;
  WalkCode(file, {.address = from}, [&](const CodePath& path) {
    if (path.address == to) found = path;
    return found.has_value();
  });
  return found;
}

// Where the function that holds the address may start, nearest first: symbols, the entry point, and
// the targets of nearby `call` and `lea` instructions.
std::vector<uint64_t> PossibleStarts(Binary& binary, uint64_t address) {
  std::vector<uint64_t> starts;
  if (const auto* symbol = binary.symbols().Find(address, 0)) return {symbol->address};
  const Elf64_Phdr* segment = binary.elf().SegmentAt(address);
  if (segment == nullptr) return starts;
  const uint64_t from = address - std::min(address - segment->p_vaddr, kReferenceSearchBytes);
  const std::string_view code = binary.elf().BytesAt(from).substr(0, 2 * kReferenceSearchBytes);
  const auto note = [&](size_t operand) {
    const uint64_t target = from + operand + 4 + ReadAt<int32_t>(code, operand);
    if (address - target < kMaxFunctionBytes) starts.push_back(target);
  };
  for (size_t at = 0; (at = code.find('\xe8', at)) != code.npos;) note(++at);
  for (size_t at = 0; (at = code.find('\x8d', at)) != code.npos;) {
    if ((ReadAt<uint8_t>(code, ++at) & 0xc7) == 5) note(at + 1);  // relative to rip
  }
  if (address - binary.elf().entry_point() < kMaxFunctionBytes)
    starts.push_back(binary.elf().entry_point());
  std::ranges::sort(starts, std::greater());
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  starts.resize(std::min(starts.size(), kMaxStartsTried));
  return starts;
}

// For code that never returns: what it has put on the stack since it started.
std::optional<UnwindRule> RuleFromStart(Binary& binary, uint64_t address, bool after_call) {
  constexpr StackPlace kCfa{kRsp, 8};
  for (const uint64_t start : PossibleStarts(binary, address - after_call)) {
    const std::optional<CodePath> path = PathBetween(binary.elf(), start, address);
    if (!path) continue;
    if (start == binary.elf().entry_point()) return UnwindRule{.kind = InferredKind::kRoot};
    if (path->rsp && path->rsp->base == kRsp) {
      return InferredRule(kCfa, kRsp, kCfa.offset - path->rsp->offset, path->pushed);
    }
    if (path->rbp && path->rbp->base == kRsp) {
      return InferredRule(kCfa, kRbp, kCfa.offset - path->rbp->offset, path->pushed);
    }
  }
  return std::nullopt;
}

// musl's new thread, from where it clears its frame pointer to its call.
bool IsThreadStart(const ElfFile& file, uint64_t address) {
  constexpr size_t kReachBytes = 8;
  const uint64_t from = address - kReachBytes;
  const size_t at = file.BytesAt(from).substr(0, kReachBytes + kClearEbp.size()).rfind(kClearEbp);
  return at != std::string_view::npos && IsJustAfterClone(file, from + at);
}

// `call *operand`, which is 0xff with 2 in the middle of the next byte.
bool IndirectCallEndsAt(const ElfFile& file, uint64_t address) {
  constexpr size_t kLongestBytes = 7;
  for (size_t bytes = 2; bytes <= kLongestBytes; ++bytes) {
    const std::string_view code = BytesBefore(file, address, bytes);
    const auto operand = ReadAt<uint8_t>(code, 1);
    if (!code.starts_with('\xff') || (operand >> 3 & 7) != 2) continue;
    const int mode = operand >> 6;
    const bool indexed = mode != 3 && (operand & 7) == 4;
    const bool no_base = mode == 0 && ((indexed ? ReadAt<uint8_t>(code, 2) : operand) & 7) == 5;
    const size_t displacement_bytes = mode == 1 ? 1 : mode == 2 || no_base ? 4 : 0;
    if (bytes == 2 + (indexed ? 1 : 0) + displacement_bytes) return true;
  }
  return false;
}

// A fiber's first function never returns. Its library either plants a return address that no call
// left, or calls it through a pointer and then traps.
bool IsFiberStart(const ElfFile& file, uint64_t return_address) {
  const std::string_view next = file.BytesAt(return_address);
  const bool traps =
      next.starts_with("\x0f\x0b") || next.starts_with('\xf4') || next.starts_with('\xcc');
  return !CallMayEndAt(file, return_address) || (traps && IndirectCallEndsAt(file, return_address));
}

}  // namespace

bool CallMayEndAt(const ElfFile& file, uint64_t address) {
  const std::string_view direct = BytesBefore(file, address, kInstructionSet.direct_call_bytes);
  return direct.empty() || IndirectCallEndsAt(file, address) ||
         (direct.starts_with('\xe8') &&
          file.SegmentAt(address + ReadAt<int32_t>(direct, 1)) != nullptr);
}

UnwindRule InferRule(Binary& binary, uint64_t address, bool after_call) {
  const ElfFile& file = binary.elf();
  if (IsInSignalReturn(file, address)) return {.kind = InferredKind::kSignal};
  if (BytesBefore(file, address, kVfork.size()) == kVfork)
    return {.kind = InferredKind::kInVfork, .cfa_register = kRdx};
  if (after_call && IsFiberStart(file, address)) return {.kind = InferredKind::kFiberStart};
  if (std::optional<UnwindRule> rule = RuleFromReturn(file, address, after_call)) {
    if (!after_call && IsJustAfterClone(file, address)) rule->kind = InferredKind::kAfterClone;
    return *rule;
  }
  if (IsThreadStart(file, address)) return {.kind = InferredKind::kRoot};
  return RuleFromStart(binary, address, after_call).value_or(UnwindRule{});
}

}  // namespace perfd
