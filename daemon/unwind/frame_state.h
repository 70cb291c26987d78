// The registers of one frame, and the steps to its caller's. Stack bytes and rules are untrusted:
// nothing here reads outside the copies, and arithmetic wraps.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>

#include "daemon/unwind/instruction_set.h"
#include "daemon/unwind/unwinder.h"

namespace perfd {

// Each step returns kNone, or why it failed and left the registers as they were.
class FrameState {
 public:
  explicit FrameState(const UserContext& context)
      : registers_(context.registers), stack_(context.stack), other_(context.other_stack) {}

  uint64_t operator[](size_t number) const { return registers_[number]; }
  const Registers& registers() const { return registers_; }
  bool on_fiber() const { return stack_.fiber; }

  Cut Step(const UnwindRule& rule) {
    const uint64_t cfa = registers_[rule.cfa_register] + rule.cfa_offset;
    const uint64_t in_stack = cfa - stack_.address;
    SavedSlot deepest = kPushedByCallBytes / kWordBytes;
#pragma GCC unroll 16
    for (const SavedSlot words : rule.saved) deepest = std::max(deepest, words);
    if (in_stack > stack_.bytes.size() || in_stack < kWordBytes * deepest ||
        !LeavesRoomForCall(cfa) || ReturnAddressDepth(rule) == 0 || stack_pointer_is_low())
        [[unlikely]] {
      return StepWithCare(rule);
    }
    const std::byte* top = stack_.bytes.data() + in_stack;
#pragma GCC unroll 16
    for (size_t i = 0; i < kCalleeSaved.size(); ++i) {
      uint64_t& value = registers_[kCalleeSaved[i]];
      const void* from = &value;
      if (rule.saved[i] != 0) from = top - kWordBytes * rule.saved[i];
      std::memmove(&value, from, sizeof value);
    }
    uint64_t return_address = 0;
    std::memcpy(&return_address, top - ReturnAddressDepth(rule), sizeof return_address);
    return ReturnTo(return_address, cfa);
  }

  Cut Step(const GeneralRule& rule);
  // To the code that a signal interrupted.
  Cut StepOverSignal();
  // Fails unless the frame pointer points at a plausible frame record in this stack.
  Cut StepByFramePointer();
  // From Go's system stack to the goroutine's, whose frame is `rule`.
  Cut StepAcrossStacks(const UnwindRule& rule, bool in_caller);
  // To where the goroutine saved its place. False if there is none.
  bool ResumeGoroutine();
  // Out of a frame of this many words. The caller's frame pointer is `saved_at` words from its top,
  // or with 0 is still in its register.
  Cut StepByScanning(uint8_t words, uint8_t saved_at);
  Cut StepOutOfVfork(uint8_t return_register);
  Cut StepOutOfInjectedCall(const UnwindRule& rule);
  // To a caller that a runtime has worked out.
  Cut StepTo(uint64_t program_counter, uint64_t stack_pointer, uint64_t frame_pointer);

  // A word of either copy.
  std::optional<uint64_t> Read(uint64_t address) const;
  Cut WhyUnreadable(uint64_t address) const;

  // Whether the last step read the null return address that ends many fibers. A page that could not
  // be copied reads as zeros too.
  bool ReturnsNowhere() const;

  // A DWARF expression's value. `initial` is on its stack at the start.
  std::optional<uint64_t> Evaluate(std::string_view expression,
                                   std::optional<uint64_t> initial = {}) const;

 private:
  // A caller's frame lies above its callee's, and above what the call pushed.
  bool LeavesRoomForCall(uint64_t cfa) const {
    return cfa >= registers_[kStackPointer] &&
           cfa - registers_[kStackPointer] >= kPushedByCallBytes;
  }
  Cut ReturnTo(uint64_t return_address, uint64_t stack_pointer) {
    registers_[kProgramCounter] = CodeAddress(return_address);
    registers_[kStackPointer] = stack_pointer;
    interrupted_ = after_frame_record_ = false;
    return Cut::kNone;
  }
  bool stack_pointer_is_low() const { return !kFrameRecordEndsFrame && after_frame_record_; }
  // `record_offset` is where the frame has saved its caller's frame pointer, or 0.
  uint64_t PlainCfa(uint8_t base, int64_t offset, int64_t record_offset) const;
  std::optional<uint64_t> CfaOf(const GeneralRule& rule) const;
  Cut StepWithCare(const UnwindRule& rule);
  std::optional<uint64_t> Register(uint64_t number) const;
  std::optional<uint64_t> Compute(const ValueRule& rule, std::optional<uint64_t> cfa) const;
  // Whether a caller's frame that ends here is in the other copy, and not in this one.
  bool IsOnOtherStack(uint64_t cfa) const;

  // A register that no rule restores keeps its value, even one that a call may destroy. OpenSSL's
  // assembly bases frames on such registers, across calls of its own that leave them alone.
  Registers registers_;
  bool interrupted_ = true;  // the frame is not in a call
  bool after_frame_record_ = false;
  bool had_no_link_ = false;  // as at a program's first instruction
  StackCopy stack_;
  StackCopy other_;
};

}  // namespace perfd
