#include "object/helper/x86_64/stack_effect.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <deque>
#include <unordered_set>

namespace perfd {
namespace {

constexpr size_t kMaxWalkedInstructions = 3000;
// In the order of kCalleeSaved.
constexpr std::array kSavedRegisters = {ZYDIS_REGISTER_RBX, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_R12,
                                        ZYDIS_REGISTER_R13, ZYDIS_REGISTER_R14, ZYDIS_REGISTER_R15};

struct Instruction {
  ZydisDecodedInstruction decoded;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

ZydisRegister RegisterOf(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? operand.reg.value : ZYDIS_REGISTER_NONE;
}

std::optional<StackPlace> Moved(std::optional<StackPlace> place, int64_t distance) {
  if (place) place->offset += distance;
  return place;
}

std::optional<StackPlace> PlaceIn(const CodePath& path, ZydisRegister name) {
  if (name == ZYDIS_REGISTER_RSP) return path.rsp;
  return name == ZYDIS_REGISTER_RBP ? path.rbp : std::nullopt;
}

// What an instruction leaves in its first operand, if that is a place on the stack.
std::optional<StackPlace> ResultOf(const Instruction& instruction, const CodePath& path) {
  const ZydisDecodedOperand& source = instruction.operands[1];
  const std::optional<StackPlace> before = PlaceIn(path, RegisterOf(instruction.operands[0]));
  const bool constant = source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  if (instruction.decoded.operand_width != 64) return std::nullopt;
  switch (instruction.decoded.mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
      return constant ? Moved(before, source.imm.value.s) : std::nullopt;
    case ZYDIS_MNEMONIC_SUB:
      return constant ? Moved(before, -source.imm.value.s) : std::nullopt;
    case ZYDIS_MNEMONIC_MOV:
      return PlaceIn(path, RegisterOf(source));
    case ZYDIS_MNEMONIC_LEA:
      if (source.mem.index != ZYDIS_REGISTER_NONE) return std::nullopt;
      return Moved(PlaceIn(path, source.mem.base), source.mem.disp.value);
    default:
      return std::nullopt;
  }
}

void ApplyPush(ZydisRegister name, CodePath& path) {
  path.rsp = Moved(path.rsp, -8);
  const size_t saved = std::ranges::find(kSavedRegisters, name) - kSavedRegisters.begin();
  if (saved < path.pushed.size() && !path.pushed[saved]) path.pushed[saved] = path.rsp;
}

void ApplyPop(ZydisRegister name, CodePath& path) {
  const size_t saved = std::ranges::find(kSavedRegisters, name) - kSavedRegisters.begin();
  if (saved < path.pushed.size() && path.pushed[saved] != path.rsp) path.popped[saved] = path.rsp;
  path.just_restored = saved < path.pushed.size();
  if (name == ZYDIS_REGISTER_RBP) path.rbp = std::nullopt;
  path.rsp = name == ZYDIS_REGISTER_RSP ? std::nullopt : Moved(path.rsp, 8);
}

void ApplyData(const Instruction& instruction, CodePath& path) {
  const ZydisRegister first = instruction.decoded.operand_count_visible > 0
                                  ? RegisterOf(instruction.operands[0])
                                  : ZYDIS_REGISTER_NONE;
  switch (instruction.decoded.mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
      return ApplyPush(first, path);
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
      return ApplyPop(first, path);
    case ZYDIS_MNEMONIC_LEAVE:
      path.rsp = path.rbp;
      return ApplyPop(ZYDIS_REGISTER_RBP, path);
    default:
      for (size_t i = 0; i < instruction.decoded.operand_count; ++i) {
        const ZydisDecodedOperand& operand = instruction.operands[i];
        if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
        const ZydisRegister written =
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, RegisterOf(operand));
        if (written == ZYDIS_REGISTER_RSP) path.rsp = ResultOf(instruction, path);
        if (written == ZYDIS_REGISTER_RBP) path.rbp = ResultOf(instruction, path);
      }
  }
}

CodePath::Next KindOfInstruction(const Instruction& instruction, const CodePath& path) {
  const ZydisDecodedOperand& target = instruction.operands[0];
  if (instruction.decoded.mnemonic == ZYDIS_MNEMONIC_RET) return CodePath::Next::kReturn;
  // Any other jump through a register may be a switch statement's.
  if (instruction.decoded.mnemonic == ZYDIS_MNEMONIC_JMP && path.just_restored &&
      target.type == ZYDIS_OPERAND_TYPE_REGISTER) {
    return CodePath::Next::kReturn;
  }
  const bool through_got = instruction.decoded.mnemonic == ZYDIS_MNEMONIC_JMP &&
                           target.type == ZYDIS_OPERAND_TYPE_MEMORY &&
                           target.mem.base == ZYDIS_REGISTER_RIP;
  return through_got ? CodePath::Next::kJumpThroughGot : CodePath::Next::kOther;
}

void QueueSuccessors(const Instruction& instruction, CodePath path, std::deque<CodePath>& queue) {
  const ZydisMnemonic mnemonic = instruction.decoded.mnemonic;
  const ZydisInstructionCategory category = instruction.decoded.meta.category;
  path.address += instruction.decoded.length;
  path.just_restored = false;
  if (category == ZYDIS_CATEGORY_RET || mnemonic == ZYDIS_MNEMONIC_HLT ||
      mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_INT3) {
    return;
  }
  if (category == ZYDIS_CATEGORY_CALL) {
    path.NoteCall();
    return queue.push_back(path);
  }
  const bool branch = category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR;
  if (branch && instruction.decoded.raw.imm[0].is_relative) {
    queue.push_front(path);
    queue.front().address += instruction.decoded.raw.imm[0].value.s;
  }
  if (category == ZYDIS_CATEGORY_UNCOND_BR) return;
  ApplyData(instruction, path);
  queue.push_front(path);
}

}  // namespace

void CodePath::NoteCall() {
  if (rsp && rsp->base == kRsp) call_alignments |= 1 << (rsp->offset & 15);
}

void WalkCode(const ElfFile& file, const CodePath& start,
              const std::function<bool(const CodePath&)>& visit) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  std::unordered_set<uint64_t> seen;
  for (std::deque<CodePath> queue = {start};
       !queue.empty() && seen.size() < kMaxWalkedInstructions;) {
    CodePath path = queue.front();
    queue.pop_front();
    if (!seen.insert(path.address).second) continue;
    const std::string_view code = file.BytesAt(path.address);
    Instruction instruction{};
    const bool decoded = ZYAN_SUCCESS(ZydisDecoderDecodeFull(
        &decoder, code.data(), code.size(), &instruction.decoded, instruction.operands));
    path.next = decoded ? KindOfInstruction(instruction, path) : CodePath::Next::kOther;
    if (visit(path)) return;
    if (decoded) QueueSuccessors(instruction, path, queue);
  }
}

}  // namespace perfd
