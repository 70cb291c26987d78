#include "object/helper/frame_program.h"

#include <dwarf.h>

#include <algorithm>
#include <limits>

#include "object/helper/instruction_set.h"

namespace perfd {
namespace {

using How = ValueRule::How;

constexpr size_t kMaxRememberedRows = 64;

class FrameMachine {
 public:
  explicit FrameMachine(const FrameEntry& entry) : entry_(entry) {}

  const FrameRow& row() const { return row_; }
  void EndInitialInstructions() { initial_ = row_; }

  // Runs one instruction, and gives the distance by which it advances the address.
  uint64_t Step(Cursor& in) {
    const auto operation = in.Read<uint8_t>();
    const uint8_t operand = operation & 0x3f;
    switch (operation >= 0x40 ? operation & 0xc0 : operation) {
        // clang-format off
      case DW_CFA_advance_loc: return operand * entry_.code_factor;
      case DW_CFA_advance_loc1: return in.Read<uint8_t>() * entry_.code_factor;
      case DW_CFA_advance_loc2: return in.Read<uint16_t>() * entry_.code_factor;
      case DW_CFA_advance_loc4: return in.Read<uint32_t>() * entry_.code_factor;
      // Every return address loses its signature, so it does not matter which are signed.
      case DW_CFA_AARCH64_negate_ra_state:
      case DW_CFA_nop: break;
      case DW_CFA_GNU_args_size: in.Uleb(); break;
      case DW_CFA_offset: Set(operand, {How::kAtCfa, 0, Scaled(in.Uleb())}); break;
      case DW_CFA_restore: Restore(operand); break;
      case DW_CFA_restore_extended: Restore(in.Uleb()); break;
      case DW_CFA_remember_state: Remember(in); break;
      case DW_CFA_restore_state: Recall(in); break;
      case DW_CFA_def_cfa: BaseCfa(in); row_.cfa.offset = in.Uleb(); break;
      case DW_CFA_def_cfa_sf: BaseCfa(in); row_.cfa.offset = Scaled(in.Sleb()); break;
      case DW_CFA_def_cfa_register: BaseCfa(in); break;
      case DW_CFA_def_cfa_offset: row_.cfa.offset = in.Uleb(); break;
      case DW_CFA_def_cfa_offset_sf: row_.cfa.offset = Scaled(in.Sleb()); break;
      // clang-format on
      case DW_CFA_def_cfa_expression:
        row_.cfa.how = How::kExpression;
        row_.cfa.expression = in.Bytes(in.Uleb());
        break;
      default: {
        const uint64_t target = in.Uleb();
        Set(target, ReadValue(operation, in));
      }
    }
    return 0;
  }

 private:
  int64_t Scaled(uint64_t factored) const { return factored * entry_.data_factor; }

  static FrameRow::Value InRegister(uint64_t number) {
    if (number >= kRegisterCount) return {How::kUndefined};
    return {How::kRegister, static_cast<uint8_t>(number)};
  }

  FrameRow::Value ReadValue(uint8_t operation, Cursor& in) const {
    switch (operation) {
        // clang-format off
      case DW_CFA_undefined: return {How::kUndefined};
      case DW_CFA_same_value: return {How::kUnchanged};
      case DW_CFA_register: return InRegister(in.Uleb());
      case DW_CFA_offset_extended: return {How::kAtCfa, 0, Scaled(in.Uleb())};
      case DW_CFA_offset_extended_sf: return {How::kAtCfa, 0, Scaled(in.Sleb())};
      case DW_CFA_GNU_negative_offset_extended: return {How::kAtCfa, 0, Scaled(-in.Uleb())};
      case DW_CFA_val_offset: return {How::kCfa, 0, Scaled(in.Uleb())};
      case DW_CFA_val_offset_sf: return {How::kCfa, 0, Scaled(in.Sleb())};
      case DW_CFA_expression: return {How::kAtExpression, 0, 0, in.Bytes(in.Uleb())};
      case DW_CFA_val_expression: return {How::kExpression, 0, 0, in.Bytes(in.Uleb())};
      default: in.Fail(); return {};
        // clang-format on
    }
  }

  // Vector registers play no part in finding a caller.
  void Set(uint64_t number, const FrameRow::Value& value) {
    if (number < kRegisterCount) row_.registers[number] = value;
  }
  void Restore(uint64_t number) {
    if (number < kRegisterCount) row_.registers[number] = initial_.registers[number];
  }
  void BaseCfa(Cursor& in) {
    const int64_t offset = row_.cfa.offset;
    row_.cfa = InRegister(in.Uleb());
    row_.cfa.offset = offset;
  }
  void Remember(Cursor& in) {
    if (remembered_.size() == kMaxRememberedRows) return in.Fail();
    remembered_.push_back(row_);
  }
  void Recall(Cursor& in) {
    if (remembered_.empty()) return in.Fail();
    row_ = remembered_.back();
    remembered_.pop_back();
  }

  const FrameEntry& entry_;
  FrameRow row_;
  FrameRow initial_;
  std::vector<FrameRow> remembered_;
};

// On arm64 the PLT pushes two words, the second of them the link register, and jumps to glibc's
// _dl_runtime_resolve. That function's table leaves them out of its frame.
bool OmitsPushByPlt(const FrameRow& row) {
  const FrameRow::Value& link = row.registers[kReturnAddressColumn];
  return kHasLinkRegister && row.cfa.how == How::kRegister && row.cfa.source == kStackPointer &&
         link.how == How::kAtCfa && link.offset == 8;
}

FrameRow WithPushByPlt(FrameRow row) {
  constexpr uint64_t kPushedBytes = 16;  // unsigned, since a table's offsets may be anything
  row.cfa.offset = static_cast<int64_t>(row.cfa.offset + kPushedBytes);
  for (FrameRow::Value& value : row.registers) {
    if (value.how == How::kAtCfa) value.offset = static_cast<int64_t>(value.offset - kPushedBytes);
  }
  return row;
}

}  // namespace

std::optional<UnwindRule> FrameRow::Compact() const {
  const Value& return_address = registers[kReturnAddressColumn];
  if (return_address.how == How::kUndefined) return UnwindRule{.kind = UnwindRule::Kind::kRoot};
  if (cfa.how != How::kRegister || cfa.offset != static_cast<int32_t>(cfa.offset) ||
      !IsUsualReturnAddress(return_address.how, return_address.offset) ||
      registers[kStackPointer].how != How::kUnchanged) {
    return std::nullopt;
  }
  UnwindRule rule{static_cast<int32_t>(cfa.offset), UnwindRule::Kind::kPlain, cfa.source};
  for (size_t i = 0; i < kCalleeSaved.size(); ++i) {
    const Value& value = registers[kCalleeSaved[i]];
    if (value.how == How::kUnchanged) continue;
    if (value.how != How::kAtCfa || value.offset % 8 != 0 || value.offset >= 0 ||
        value.offset < -8 * std::numeric_limits<SavedSlot>::max()) {
      return std::nullopt;
    }
    rule.saved[i] = -value.offset / 8;
  }
  return rule;
}

GeneralRule FrameRow::General() const {
  const auto own = [](uint8_t target, const Value& value) {
    const int64_t offset = value.expression.empty() ? value.offset : 0;
    return ValueRule{target, value.how, value.source, offset, std::string(value.expression)};
  };
  GeneralRule rule{.cfa = own(kStackPointer, cfa)};
  for (uint8_t number = 0; number < kRegisterCount; ++number) {
    if (registers[number].how != How::kUnchanged)
      rule.registers.push_back(own(number, registers[number]));
  }
  return rule;
}

void RunFrameProgram(const FrameEntry& entry, uint64_t until, const RowVisitor& visit) {
  FrameMachine machine(entry);
  Cursor initial(entry.initial_instructions);
  while (initial.More()) machine.Step(initial);
  if (initial.failed()) return;
  machine.EndInitialInstructions();

  Cursor in(entry.instructions);
  for (uint64_t address = entry.begin; address < std::min(until, entry.end);) {
    const uint64_t left = entry.end - address;
    const uint64_t distance = in.More() ? std::min(machine.Step(in), left) : left;
    if (in.failed()) return;
    if (distance > 0 && OmitsPushByPlt(machine.row())) {
      visit(address, address + distance, WithPushByPlt(machine.row()));
    } else if (distance > 0) {
      visit(address, address + distance, machine.row());
    }
    address += distance;
  }
}

}  // namespace perfd
