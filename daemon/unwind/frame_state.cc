#include "daemon/unwind/frame_state.h"

#include <sys/ucontext.h>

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
  if (!Holds(stack_, address, sizeof value)) return std::nullopt;
  std::memcpy(&value, &stack_.bytes[address - stack_.address], sizeof value);
  return value;
}

Cut FrameState::WhyUnreadable(uint64_t address) const {
  if (Holds(stack_, registers_[kRsp], 0) && address < registers_[kRsp]) return Cut::kBadFrame;
  return stack_.capped ? Cut::kTooDeep : Cut::kUnreadable;
}

void FrameState::FollowStackPointer() {
  if (Holds(other_, registers_[kRsp], 8)) stack_ = std::exchange(other_, {});
}

Cut FrameState::StepWithCare(const UnwindRule& rule) {
  const uint64_t cfa = registers_[rule.cfa_register] + rule.cfa_offset;
  if (cfa <= registers_[kRsp]) return Cut::kBadFrame;
  const std::optional<uint64_t> return_address = Read(cfa - 8);
  if (!return_address) return WhyUnreadable(cfa - 8);
  // A slot below the copy belongs to an epilogue that has restored its register already.
  for (size_t i = 0; i < kCalleeSaved.size(); ++i) {
    uint64_t& value = registers_[kCalleeSaved[i]];
    if (rule.saved[i] != 0) value = Read(cfa - size_t{8} * rule.saved[i]).value_or(value);
  }
  registers_[kRip] = *return_address;
  registers_[kRsp] = cfa;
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
  caller[kRsp] = *cfa;
  bool returns = false;
  for (const ValueRule& value_rule : rule.registers) {
    if (const std::optional<uint64_t> value = Compute(value_rule, cfa)) {
      caller[value_rule.target] = *value;
      returns = returns || value_rule.target == kRip;
    }
  }
  if (!returns) return WhyUnreadable(*cfa - 8);
  // Only a frame that is not in a call, such as vfork's, can keep its return address in one.
  const bool advances = caller[kRsp] > registers_[kRsp] ||
                        (caller[kRsp] == registers_[kRsp] && interrupted_ && !rule.signal_frame);
  if (!advances && !(rule.signal_frame && Holds(other_, caller[kRsp], 8))) {
    return rule.signal_frame ? Cut::kUnreadable : Cut::kBadFrame;
  }
  registers_ = caller;
  interrupted_ = rule.signal_frame;
  if (rule.signal_frame) FollowStackPointer();
  return Cut::kNone;
}

Cut FrameState::StepOverSignal() {
  static const GeneralRule kRule = [] {
    constexpr int kSlots[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                              REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                              REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    GeneralRule rule{.cfa = {.how = ValueRule::How::kRegister,
                             .source = kRsp,
                             .offset = offsetof(ucontext_t, uc_mcontext.gregs)},
                     .signal_frame = true};
    for (uint8_t number = 0; number < kRegisterCount; ++number) {
      rule.registers.push_back(
          {.target = number, .how = ValueRule::How::kAtCfa, .offset = int64_t{8} * kSlots[number]});
    }
    return rule;
  }();
  return Step(kRule);
}

Cut FrameState::StepByFramePointer() {
  const uint64_t record = registers_[kRbp];
  if (record % 8 != 0 || record < registers_[kRsp]) return Cut::kNoUnwindInfo;
  if (!Holds(stack_, record, 16)) return stack_.capped ? Cut::kTooDeep : Cut::kNoUnwindInfo;
  return Step(UnwindRule{.cfa_offset = 16, .cfa_register = kRbp, .saved = {0, 2}});
}

Cut FrameState::StepOutOfVfork(uint8_t return_register) {
  if (!std::exchange(interrupted_, false)) return Cut::kBadFrame;
  registers_[kRip] = registers_[return_register];
  return Cut::kNone;
}

Cut FrameState::StepAcrossStacks(const UnwindRule& rule, bool in_caller) {
  const bool has_frame = rule.cfa_register == kRbp;
  const uint64_t frame = has_frame ? registers_[kRbp] : other_.stack_pointer;
  if (Holds(other_, frame, 8)) {
    stack_ = std::exchange(other_, {});
    registers_[kRsp] = frame;
  } else if (has_frame ? !Holds(stack_, frame, 8) : in_caller) {
    return Cut::kUnreadable;
  }
  return Step(rule);
}

}  // namespace perfd
