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
  const uint64_t slot = registers_[kStackPointer] - kWordBytes;
  if (registers_[kProgramCounter] != 0 || !stack_.fiber || !Holds(stack_, slot, kWordBytes))
    return false;
  const uint64_t from = std::max(slot & -static_cast<uint64_t>(getpagesize()), stack_.address);
  return std::ranges::any_of(stack_.bytes.subspan(from - stack_.address, slot - from),
                             [](std::byte byte) { return byte != std::byte{}; });
}

Cut FrameState::StepWithCare(const UnwindRule& rule) {
  const uint64_t cfa = registers_[rule.cfa_register] + rule.cfa_offset;
  if (rule.cfa_register != kStackPointer && IsOnOtherStack(cfa)) {
    std::swap(stack_, other_);
  } else if (!LeavesRoomForCall(cfa)) {
    return Cut::kBadFrame;
  }
  const uint64_t pushed = cfa - kPushedByCallBytes;
  if (!Holds(stack_, pushed, kPushedByCallBytes)) return WhyUnreadable(pushed);
  // A slot below the copy belongs to an epilogue that has restored its register already.
  for (size_t i = 0; i < kCalleeSaved.size(); ++i) {
    uint64_t& value = registers_[kCalleeSaved[i]];
    if (rule.saved[i] != 0) value = Read(cfa - kWordBytes * rule.saved[i]).value_or(value);
  }
  registers_[kProgramCounter] =
      ReturnAddress(registers_, stack_.bytes.data() + (cfa - stack_.address));
  registers_[kStackPointer] = cfa;
  interrupted_ = false;
  return Cut::kNone;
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
  const std::optional<uint64_t> cfa = Compute(rule.cfa, std::nullopt);
  if (!cfa) return stack_.capped ? Cut::kTooDeep : Cut::kBadFrame;
  Registers caller = registers_;
  caller[kStackPointer] = *cfa;
  bool returns = false;
  for (const ValueRule& value_rule : rule.registers) {
    if (const std::optional<uint64_t> value = Compute(value_rule, cfa)) {
      caller[value_rule.target] = *value;
      returns = returns || value_rule.target == kProgramCounter;
    }
  }
  if (!returns) return WhyUnreadable(*cfa - kWordBytes);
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
  return Step(kFrameRecordRule);
}

Cut FrameState::StepByScanning(uint8_t words, uint8_t saved_at) {
  UnwindRule rule = kFrameRecordRule;
  rule.cfa_register = kStackPointer;
  rule.cfa_offset = static_cast<int32_t>(words * kWordBytes);
  std::ranges::replace_if(rule.saved, std::identity(), saved_at);
  return Step(rule);
}

Cut FrameState::StepTo(uint64_t program_counter, uint64_t stack_pointer, uint64_t frame_pointer) {
  const uint64_t least = registers_[kStackPointer] + (interrupted_ ? 0 : kPushedByCallBytes);
  if (stack_pointer < least) return Cut::kBadFrame;
  registers_[kProgramCounter] = program_counter;
  registers_[kStackPointer] = stack_pointer;
  registers_[kFramePointer] = frame_pointer;
  interrupted_ = false;
  return Cut::kNone;
}

bool FrameState::ResumeGoroutine() {
  if (other_.program_counter == 0) return false;
  stack_ = std::exchange(other_, {});
  registers_[kStackPointer] = stack_.stack_pointer;
  registers_[kProgramCounter] = stack_.program_counter;
  interrupted_ = false;
  return true;
}

Cut FrameState::StepOutOfVfork(uint8_t return_register) {
  if (!std::exchange(interrupted_, false)) return Cut::kBadFrame;
  registers_[kProgramCounter] = registers_[return_register];
  return Cut::kNone;
}

Cut FrameState::StepAcrossStacks(const UnwindRule& rule, bool in_caller) {
  const bool has_frame = rule.cfa_register == kFramePointer;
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
