// Decodes one instruction of a path, and tracks just enough of the registers to see the table that
// a switch statement jumps through.
#include <Zydis/Zydis.h>

#include "object/helper/instruction_set.h"

namespace perfd {
namespace {

using Holds = KnownValue::Kind;

constexpr uint64_t kMostCheckedCases = 1 << 16;

std::optional<size_t> GeneralIndex(ZydisRegister name) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) return std::nullopt;
  return whole - ZYDIS_REGISTER_RAX;
}

class StepDecoder {
 public:
  StepDecoder(uint64_t address, bool fixed_addresses, const KnownRegisters& before)
      : address_(address), fixed_addresses_(fixed_addresses), before_(before) {}

  std::optional<CodeStep> Decode(std::string_view code) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &decoded_, operands_))) {
      return std::nullopt;
    }
    CodeStep step{.kind = Kind(), .address = address_, .next = Next(), .after = before_};
    if (IsDirect()) step.target = Next() + decoded_.raw.imm[0].value.s;
    step.conditional = decoded_.meta.category == ZYDIS_CATEGORY_COND_BR;
    if (step.kind == CodeStep::Kind::kIndirectJump) step.table = TableJumpedThrough();
    for (int i = 0; i < decoded_.operand_count_visible; ++i) NoteReference(operands_[i], step);
    NoteWrites(step);
    step.after_jump = step.after;
    NoteRangeCheck(step);
    return step;
  }

 private:
  uint64_t Next() const { return address_ + decoded_.length; }
  bool IsDirect() const { return decoded_.raw.imm[0].is_relative != 0; }

  CodeStep::Kind Kind() const {
    switch (decoded_.mnemonic) {
      case ZYDIS_MNEMONIC_RET:
        return CodeStep::Kind::kReturn;
      case ZYDIS_MNEMONIC_CALL:
        return CodeStep::Kind::kCall;
      case ZYDIS_MNEMONIC_JMP:
        return IsDirect() ? CodeStep::Kind::kJump : CodeStep::Kind::kIndirectJump;
      case ZYDIS_MNEMONIC_HLT:
      case ZYDIS_MNEMONIC_INT3:
      case ZYDIS_MNEMONIC_UD0:
      case ZYDIS_MNEMONIC_UD1:
      case ZYDIS_MNEMONIC_UD2:
        return CodeStep::Kind::kTrap;
      default:
        return IsDirect() ? CodeStep::Kind::kJump : CodeStep::Kind::kPlain;
    }
  }

  KnownValue In(ZydisRegister name) const {
    const std::optional<size_t> index = GeneralIndex(name);
    return index ? before_.values[*index] : KnownValue{};
  }

  // The address that is written in the operand, or 0.
  uint64_t AddressIn(const ZydisDecodedOperand& operand) const {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      if (operand.mem.base == ZYDIS_REGISTER_RIP) return Next() + operand.mem.disp.value;
      return fixed_addresses_ ? operand.mem.disp.value : 0;
    }
    const bool may_be_address = operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && fixed_addresses_ &&
                                decoded_.mnemonic == ZYDIS_MNEMONIC_MOV;
    return may_be_address ? operand.imm.value.u : 0;
  }

  void NoteReference(const ZydisDecodedOperand& operand, CodeStep& step) const {
    const uint64_t address = AddressIn(operand);
    if (address == 0) return;
    const bool accessed =
        operand.type == ZYDIS_OPERAND_TYPE_MEMORY && decoded_.mnemonic != ZYDIS_MNEMONIC_LEA;
    (accessed ? step.accesses : step.mentions) = address;
  }

  // table(,index,8) or (table,index,4). Without optimisation, gcc writes (offset,table).
  KnownValue Loaded(const ZydisDecodedOperand& operand) const {
    const auto entry_bytes = static_cast<uint8_t>(operand.size / 8);
    if (operand.mem.index == ZYDIS_REGISTER_NONE || (entry_bytes != 4 && entry_bytes != 8)) {
      return {};
    }
    KnownValue base = In(operand.mem.base);
    KnownValue index = In(operand.mem.index);
    if (operand.mem.scale == 1 && base.kind != Holds::kAddress) std::swap(base, index);
    if (operand.mem.base != ZYDIS_REGISTER_NONE && base.kind != Holds::kAddress) return {};
    const bool checked = index.kind == Holds::kIndex && operand.mem.scale == entry_bytes;
    return {Holds::kEntry, 0,
            JumpTable{.address = base.number + operand.mem.disp.value,
                      .entries = checked ? index.number : 0,
                      .entry_bytes = entry_bytes}};
  }

  KnownValue ValueOf(const ZydisDecodedOperand& operand) const {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) return In(operand.reg.value);
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) return Loaded(operand);
    return AddressIn(operand) == 0 ? KnownValue{} : KnownValue{Holds::kAddress, AddressIn(operand)};
  }

  static KnownValue Sum(KnownValue entry, KnownValue origin) {
    if (entry.kind != Holds::kEntry) std::swap(entry, origin);
    if (entry.kind != Holds::kEntry || origin.kind != Holds::kAddress) return {};
    entry.kind = Holds::kTarget;
    entry.table.origin = origin.number;
    return entry;
  }

  // What the instruction leaves in its first operand.
  KnownValue Result() const {
    const ZydisDecodedOperand& source = operands_[1];
    switch (decoded_.mnemonic) {
      case ZYDIS_MNEMONIC_LEA:
        if (source.mem.base == ZYDIS_REGISTER_RIP) return {Holds::kAddress, AddressIn(source)};
        if (source.mem.scale != 1 || source.mem.disp.value != 0) return {};
        return Sum(In(source.mem.base), In(source.mem.index));
      case ZYDIS_MNEMONIC_MOV:
      case ZYDIS_MNEMONIC_MOVZX:
      case ZYDIS_MNEMONIC_MOVSXD:
      case ZYDIS_MNEMONIC_CDQE:
        return ValueOf(source);
      case ZYDIS_MNEMONIC_ADD:
        return Sum(ValueOf(operands_[0]), ValueOf(source));
      default:
        return {};
    }
  }

  std::optional<JumpTable> TableJumpedThrough() const {
    const KnownValue value = ValueOf(operands_[0]);
    const bool whole_address = value.kind == Holds::kEntry && value.table.entry_bytes == 8;
    if (whole_address || value.kind == Holds::kTarget) return value.table;
    return std::nullopt;
  }

  void NoteWrites(CodeStep& step) const {
    for (int i = 0; i < decoded_.operand_count; ++i) {
      const ZydisDecodedOperand& operand = operands_[i];
      if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER ||
          (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) {
        continue;
      }
      const std::optional<size_t> index = GeneralIndex(operand.reg.value);
      if (index) step.after.values[*index] = i == 0 ? Result() : KnownValue{};
      step.moves_stack |= operand.reg.value == ZYDIS_REGISTER_RSP;
      const bool flags = ZydisRegisterGetClass(operand.reg.value) == ZYDIS_REGCLASS_FLAGS;
      if (flags || index == before_.compared) step.after.compared.reset();
    }
    if (step.kind != CodeStep::Kind::kCall) return;
    // gcc keeps values across a call in any register that it knows the callee to leave alone.
    step.after.values[*GeneralIndex(ZYDIS_REGISTER_RAX)] = {};
    step.after.compared.reset();
  }

  // `cmp $LAST, index`, and then `ja default` or `jbe switch`.
  void NoteRangeCheck(CodeStep& step) const {
    if (decoded_.mnemonic == ZYDIS_MNEMONIC_CMP &&
        operands_[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
        operands_[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
        operands_[1].imm.value.u < kMostCheckedCases) {
      step.after.compared = GeneralIndex(operands_[0].reg.value);
      step.after.compared_with = operands_[1].imm.value.u;
    }
    if (!before_.compared) return;
    const KnownValue index{Holds::kIndex, before_.compared_with + 1};
    if (decoded_.mnemonic == ZYDIS_MNEMONIC_JNBE) step.after.values[*before_.compared] = index;
    if (decoded_.mnemonic == ZYDIS_MNEMONIC_JBE) step.after_jump.values[*before_.compared] = index;
  }

  const uint64_t address_;
  const bool fixed_addresses_;
  const KnownRegisters& before_;
  ZydisDecodedInstruction decoded_{};
  ZydisDecodedOperand operands_[ZYDIS_MAX_OPERAND_COUNT]{};
};

}  // namespace

std::optional<CodeStep> DecodeStep(const ElfFile& file, uint64_t address,
                                   const KnownRegisters& before) {
  return StepDecoder(address, file.has_fixed_addresses(), before).Decode(file.BytesAt(address));
}

}  // namespace perfd
