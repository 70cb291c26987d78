// The DWARF expressions that unwind tables use: arithmetic on registers and stack memory.
#include <dwarf.h>

#include "daemon/unwind/frame_state.h"
#include "object/protocol/cursor.h"

namespace perfd {
namespace {

constexpr int kMaxOperations = 256;  // an expression can loop

// Underflow and overflow make it fail for good.
class OperandStack {
 public:
  void Push(std::optional<uint64_t> value) {
    failed_ |= !value || size_ == values_.size();
    if (!failed_) values_[size_++] = value.value_or(0);
  }
  uint64_t Peek(size_t depth) {
    failed_ |= depth >= size_;
    return failed_ ? 0 : values_[size_ - 1 - depth];
  }
  uint64_t Pop() {
    const uint64_t value = Peek(0);
    if (!failed_) --size_;
    return value;
  }
  bool failed() const { return failed_; }

 private:
  std::array<uint64_t, 32> values_{};
  size_t size_ = 0;
  bool failed_ = false;
};

std::optional<uint64_t> ConstantOperand(uint8_t operation, Cursor& in) {
  if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) return operation - DW_OP_lit0;
  switch (operation) {
      // clang-format off
    case DW_OP_const1u: return in.Read<uint8_t>();
    case DW_OP_const1s: return in.Read<int8_t>();
    case DW_OP_const2u: return in.Read<uint16_t>();
    case DW_OP_const2s: return in.Read<int16_t>();
    case DW_OP_const4u: return in.Read<uint32_t>();
    case DW_OP_const4s: return in.Read<int32_t>();
    case DW_OP_const8u: case DW_OP_const8s: return in.Read<uint64_t>();
    case DW_OP_constu: return in.Uleb();
    case DW_OP_consts: return in.Sleb();
    default: return std::nullopt;
      // clang-format on
  }
}

std::optional<uint64_t> BinaryOperation(uint8_t operation, uint64_t a, uint64_t b) {
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  switch (operation) {
      // clang-format off
    case DW_OP_plus: return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul: return a * b;
    case DW_OP_and: return a & b;
    case DW_OP_or: return a | b;
    case DW_OP_xor: return a ^ b;
    case DW_OP_shl: return b < 64 ? a << b : 0;
    case DW_OP_shr: return b < 64 ? a >> b : 0;
    case DW_OP_shra: return signed_a >> std::min<uint64_t>(b, 63);
    case DW_OP_eq: return a == b;
    case DW_OP_ne: return a != b;
    case DW_OP_lt: return signed_a < signed_b;
    case DW_OP_le: return signed_a <= signed_b;
    case DW_OP_gt: return signed_a > signed_b;
    case DW_OP_ge: return signed_a >= signed_b;
    default: return std::nullopt;
      // clang-format on
  }
}

// The operations that need neither registers nor memory.
void Operate(uint8_t operation, Cursor& in, OperandStack& stack) {
  if (const std::optional<uint64_t> constant = ConstantOperand(operation, in)) {
    return stack.Push(constant);
  }
  switch (operation) {
      // clang-format off
    case DW_OP_nop: return;
    case DW_OP_dup: return stack.Push(stack.Peek(0));
    case DW_OP_over: return stack.Push(stack.Peek(1));
    case DW_OP_pick: return stack.Push(stack.Peek(in.Read<uint8_t>()));
    case DW_OP_drop: stack.Pop(); return;
    case DW_OP_neg: return stack.Push(-stack.Pop());
    case DW_OP_not: return stack.Push(~stack.Pop());
    case DW_OP_plus_uconst: return stack.Push(stack.Pop() + in.Uleb());
    // clang-format on
    case DW_OP_skip:
    case DW_OP_bra: {
      const auto distance = in.Read<int16_t>();
      if (operation == DW_OP_skip || stack.Pop() != 0) in.Seek(in.position() + distance);
      return;
    }
    default: {
      const uint64_t b = stack.Pop();
      const uint64_t a = stack.Pop();
      if (operation == DW_OP_swap) stack.Push(b);
      return stack.Push(operation == DW_OP_swap ? a : BinaryOperation(operation, a, b));
    }
  }
}

}  // namespace

std::optional<uint64_t> FrameState::Evaluate(std::string_view expression,
                                             std::optional<uint64_t> initial) const {
  OperandStack stack;
  if (initial) stack.Push(initial);
  Cursor in(expression);
  for (int count = 0; in.More() && !stack.failed(); ++count) {
    if (count == kMaxOperations) return std::nullopt;
    const auto operation = in.Read<uint8_t>();
    if ((operation >= DW_OP_breg0 && operation <= DW_OP_breg31) || operation == DW_OP_bregx) {
      const auto base = Register(operation == DW_OP_bregx ? in.Uleb() : operation - DW_OP_breg0);
      if (!base) return std::nullopt;
      stack.Push(*base + in.Sleb());
    } else if (operation == DW_OP_deref) {
      stack.Push(Read(stack.Pop()));
    } else {
      Operate(operation, in, stack);
    }
  }
  const uint64_t result = stack.Pop();
  if (stack.failed() || in.failed()) return std::nullopt;
  return result;
}

}  // namespace perfd
