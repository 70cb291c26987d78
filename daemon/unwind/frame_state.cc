#include "daemon/unwind/frame_state.h"

#include <unistd.h>

namespace perfd {
namespace {

bool Holds(const StackCopy& copy, uint64_t address, size_t size_bytes) {
  return copy.bytes.size() >= size_bytes &&
         address - copy.address <= copy.bytes.size() - size_bytes;
}

}  // namespace

std::optional<uint64_t> FrameState::Register(uint64_t number) const {
  if (number >= kRegisterCount) return std::nullopt;
  return registers_[number];
}

std::optional<uint64_t> FrameState::Read(uint64_t address) const {
  uint64_t value = 0;
  const StackCopy& copy = Holds(stack_, address, sizeof value) ? stack_ : other_;
  if (!Holds(copy, address, sizeof value)) return std::nullopt;
  std::memcpy(&value, &copy.bytes[address - copy.address], sizeof value);
  return value;
}

Cut FrameState::WhyUnreadable(uint64_t address) const {
  if (Holds(stack_, registers_[kStackPointer], 0) && address < registers_[kStackPointer])
    return Cut::kBadFrame;
  return stack_.capped ? Cut::kTooDeep : Cut::kUnreadable;
}

bool FrameState::IsOnOtherStack(uint64_t cfa) const {
  return Holds(other_, cfa - kWordBytes, kWordBytes) &&
         !Holds(stack_, cfa - kWordBytes, kWordBytes);
}

bool FrameState::ReturnsNowhere() const {
  if (had_no_link_) return true;
  const uint64_t slot = registers_[kStackPointer] - kWordBytes;
  if (registers_[kProgramCounter] != 0 || !stack_.fiber || !Holds(stack_, slot, kWordBytes))
    return false;
  const uint64_t from = std::max(slot & -static_cast<uint64_t>(getpagesize()), stack_.address);
  return std::ranges::any_of(stack_.bytes.subspan(from - stack_.address, slot - from),
                             [](std::byte byte) { return byte != std::byte{}; });
}

// Where only a bound of the stack pointer is known, the frame's own record says where it is.
uint64_t FrameState::PlainCfa(uint8_t base, int64_t offset, int64_t record_offset) const {
  if (stack_pointer_is_low() && base == kStackPointer && record_offset != 0) {
    return registers_[kFramePointer] - record_offset;
  }
  return registers_[base] + offset;
}

std::optional<uint64_t> FrameState::CfaOf(const GeneralRule& rule) const {
  if (rule.cfa.how != ValueRule::How::kRegister || rule.cfa.source >= kRegisterCount) {
    return Compute(rule.cfa, std::nullopt);
  }
  const auto saved = std::ranges::find(rule.registers, kFramePointer, &ValueRule::target);
  const bool has_record =
      !rule.signal_frame && saved != rule.registers.end() && saved->how == ValueRule::How::kAtCfa;
  return PlainCfa(rule.cfa.source, rule.cfa.offset, has_record ? saved->offset : 0);
}

Cut FrameState::StepWithCare(const UnwindRule& rule) {
  const uint64_t cfa =
      PlainCfa(rule.cfa_register, rule.cfa_offset, -int64_t{8} * rule.saved[kFramePointerSlot]);
  if (rule.cfa_register != kStackPointer && IsOnOtherStack(cfa)) {
    std::swap(stack_, other_);
  } else if (!LeavesRoomForCall(cfa)) {
    return Cut::kBadFrame;
  }
  const uint64_t slot = cfa - ReturnAddressDepth(rule);
  if (slot == cfa && !interrupted_) return Cut::kBadFrame;  // its call overwrote the link register
  if (slot != cfa && !Holds(stack_, slot, kWordBytes)) return WhyUnreadable(slot);
  // A slot below the copy belongs to an epilogue that has restored its register already.
  for (size_t i = 0; i < kCalleeSaved.size(); ++i) {
    uint64_t& value = registers_[kCalleeSaved[i]];
    if (rule.saved[i] != 0) value = Read(cfa - kWordBytes * rule.saved[i]).value_or(value);
  }
  had_no_link_ = slot == cfa && registers_[kReturnAddressColumn] == 0;
  return ReturnTo(slot == cfa ? registers_[kReturnAddressColumn] : Read(slot).value_or(0), cfa);
}

std::optional<uint64_t> FrameState::Compute(const ValueRule& rule,
                                            std::optional<uint64_t> cfa) const {
  using How = ValueRule::How;
  std::optional<uint64_t> value;
  if (rule.how == How::kAtCfa || rule.how == How::kCfa) value = cfa;
  if (rule.how == How::kRegister) value = Register(rule.source);
  if (value) *value += rule.offset;
  if (rule.how == How::kAtExpression || rule.how == How::kExpression) {
    value = Evaluate(rule.expression, cfa);
  }
  const bool stored = rule.how == How::kAtCfa || rule.how == How::kAtExpression;
  return value && stored ? Read(*value) : value;
}

Cut FrameState::Step(const GeneralRule& rule) {
  const std::optional<uint64_t> cfa = CfaOf(rule);
  if (!cfa) return stack_.capped ? Cut::kTooDeep : Cut::kBadFrame;
  Registers caller = registers_;
  caller[kStackPointer] = *cfa;
  std::optional<uint64_t> returns_to;
  if (kHasLinkRegister && interrupted_) returns_to = registers_[kReturnAddressColumn];
  for (const ValueRule& value_rule : rule.registers) {
    const std::optional<uint64_t> value = Compute(value_rule, cfa);
    if (value) caller[value_rule.target] = *value;
    if (value_rule.target == kReturnAddressColumn) returns_to = value;
    if (kHasLinkRegister && value_rule.target == kProgramCounter) returns_to = value;
  }
  if (!returns_to) return WhyUnreadable(*cfa - kWordBytes);
  caller[kProgramCounter] = CodeAddress(*returns_to);
  // Only a frame that is not in a call, such as vfork's, can keep its return address in one.
  const bool advances =
      caller[kStackPointer] > registers_[kStackPointer] ||
      (caller[kStackPointer] == registers_[kStackPointer] && interrupted_ && !rule.signal_frame);
  // A signal stack may lie within the interrupted one.
  const bool switches = rule.signal_frame ? Holds(other_, caller[kStackPointer], kWordBytes)
                                          : IsOnOtherStack(caller[kStackPointer]);
  if (!advances && !switches) return rule.signal_frame ? Cut::kUnreadable : Cut::kBadFrame;
  registers_ = caller;
  interrupted_ = rule.signal_frame;
  after_frame_record_ = false;
  if (switches) std::swap(stack_, other_);
  return Cut::kNone;
}

Cut FrameState::StepOverSignal() {
  static const GeneralRule kRule = SignalFrameRule();
  return Step(kRule);
}

Cut FrameState::StepByFramePointer() {
  const uint64_t record = registers_[kFramePointer];
  if (record % kWordBytes != 0 || record < registers_[kStackPointer]) return Cut::kNoUnwindInfo;
  if (!Holds(stack_, record, kFrameRecordRule.cfa_offset))
    return stack_.capped ? Cut::kTooDeep : Cut::kNoUnwindInfo;
  const Cut cut = Step(kFrameRecordRule);
  after_frame_record_ |= cut == Cut::kNone;
  return cut;
}

Cut FrameState::StepByScanning(uint8_t words, uint8_t saved_at) {
  UnwindRule rule = kFrameRecordRule;
  rule.cfa_register = kStackPointer;
  rule.cfa_offset = static_cast<int32_t>(words * kWordBytes);
  rule.saved[kFramePointerSlot] = saved_at;
  after_frame_record_ = false;
  return Step(rule);
}

Cut FrameState::StepTo(uint64_t program_counter, uint64_t stack_pointer, uint64_t frame_pointer) {
  const uint64_t least = registers_[kStackPointer] + (interrupted_ ? 0 : kPushedByCallBytes);
  if (stack_pointer < least) return Cut::kBadFrame;
  registers_[kFramePointer] = frame_pointer;
  return ReturnTo(program_counter, stack_pointer);
}

bool FrameState::ResumeGoroutine() {
  if (other_.program_counter == 0) return false;
  stack_ = std::exchange(other_, {});
  ReturnTo(stack_.program_counter, stack_.stack_pointer);
  if (kHasLinkRegister) {  // the function that needs more stack has yet to save it
    registers_[kReturnAddressColumn] = stack_.link;
    interrupted_ = true;
  }
  return true;
}

Cut FrameState::StepOutOfVfork(uint8_t return_register) {
  if (!std::exchange(interrupted_, false)) return Cut::kBadFrame;
  registers_[kProgramCounter] = registers_[return_register];
  return Cut::kNone;
}

Cut FrameState::StepOutOfInjectedCall(const UnwindRule& rule) {
  if (const Cut cut = Step(rule); cut != Cut::kNone) return cut;
  registers_[kReturnAddressColumn] = Read(registers_[kStackPointer]).value_or(0);
  registers_[kStackPointer] += 2 * kWordBytes;
  interrupted_ = true;
  return Cut::kNone;
}

Cut FrameState::StepAcrossStacks(const UnwindRule& rule, bool in_caller) {
  const bool has_frame = rule.cfa_register == kFramePointer;
  // Until 1.21, Go on arm64 clears the frame pointer. It was a word below the stack pointer.
  if (kHasLinkRegister && registers_[kFramePointer] == 0 && other_.stack_pointer != 0) {
    registers_[kFramePointer] = other_.stack_pointer - kWordBytes;
  }
  const uint64_t frame = has_frame ? registers_[kFramePointer] : other_.stack_pointer;
  if (Holds(other_, frame, kWordBytes)) {
    stack_ = std::exchange(other_, {});
    registers_[kStackPointer] = frame;
  } else if (has_frame ? !Holds(stack_, frame, kWordBytes) : in_caller) {
    return Cut::kUnreadable;
  }
  return Step(rule);
}

}  // namespace perfd
