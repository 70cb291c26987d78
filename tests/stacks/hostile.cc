#include "tests/stacks/hostile.h"

#include <algorithm>

#include "base/file.h"
#include "daemon/unwind/frame_state.h"
#include "object/helper/frame_program.h"
#include "tests/support/paths.h"

namespace perfd::test {
namespace {

constexpr uint64_t kCodeAddress = 0x10000000;
constexpr uint64_t kMappingBytes = 1 << 20;
constexpr uint64_t kStackAddress = 0x7000000;
constexpr uint64_t kOtherStackAddress = 0x6000000;
constexpr const char* kLibc = "/lib/x86_64-linux-gnu/libc.so.6";

// Four bytes make a word, most often a plausible one, so that walks get somewhere.
uint64_t HostileWord(Cursor& in) {
  const auto bits = in.Read<uint32_t>();
  const uint64_t rest = bits >> 3;
  switch (bits & 7) {
      // clang-format off
    case 0: return kStackAddress + rest % 512 * 8;
    case 1: return kOtherStackAddress + rest % 512 * 8;
    case 2: return static_cast<int32_t>(bits) >> 3;
    case 3: return kCodeAddress + rest % (3 * kMappingBytes);
    default: return kCodeAddress + rest % kMappingBytes;
      // clang-format on
  }
}

struct HostileContext {
  explicit HostileContext(std::string_view bytes) {
    Cursor in(bytes);
    const auto flags = in.Read<uint8_t>();
    for (uint64_t& value : context.registers) value = HostileWord(in);
    if ((flags & 6) != 0) context.registers[kRsp] = kStackAddress + (flags >> 3) * 8;
    while (in.More()) (other.size() * 4 < stack.size() ? other : stack).push_back(HostileWord(in));
    context.stack = {kStackAddress, std::as_bytes(std::span(stack)), (flags & 1) != 0};
    context.other_stack = {kOtherStackAddress, std::as_bytes(std::span(other))};
  }

  std::vector<uint64_t> stack;
  std::vector<uint64_t> other;
  UserContext context;
};

}  // namespace

HostileTarget::HostileTarget()
    : objects_(*ObjectStore::Create({.helper_program = Program("perfd-object")})),
      unwinder_(*objects_) {
  const Code kinds[] = {
      {.file = objects_->Add({}, *Open(kLibc), kLibc, -1)}, {.anonymous = true}, {}};
  uint64_t start = kCodeAddress;
  for (const Code& code : kinds) {
    space_.Add({start, start + kMappingBytes, 0x30000, std::make_shared<Code>(code)});
    start += kMappingBytes;
  }
}

bool HostileTarget::UnwindsSafely(std::string_view bytes) {
  const HostileContext hostile(bytes);
  std::vector<NativeFrame> frames;
  std::vector<NativeFrame> again;
  const Cut cut = unwinder_.Unwind(hostile.context, space_, frames);
  deepest_ = std::max(deepest_, frames.size());
  const auto inside = [](const NativeFrame& frame) {
    return frame.address >= frame.mapping->start && frame.address <= frame.mapping->end;
  };
  return cut == unwinder_.Unwind(hostile.context, space_, again) &&
         std::ranges::equal(frames, again, {}, &NativeFrame::address, &NativeFrame::address) &&
         std::ranges::all_of(frames, inside) &&
         frames.size() <= hostile.stack.size() + hostile.other.size() + 2;
}

bool StepsSafely(std::string_view bytes) {
  const HostileContext hostile(bytes);
  const FrameEntry entry{
      .begin = 1,
      .end = 1000,
      .data_factor = -8,
      .initial_instructions = "\x0c\x07\x08\x90\x01",  // as at a function's start
      .instructions = bytes};
  bool safe = true;
  RunFrameProgram(entry, entry.end, [&](uint64_t, uint64_t, const FrameRow& row) {
    FrameState general(hostile.context);
    const bool stepped = general.Step(row.General()) == Cut::kNone;
    const StackCopy& other = hostile.context.other_stack;
    const bool switched = general[kRsp] - kWordBytes - other.address < other.bytes.size();
    safe &= switched || general[kRsp] >= hostile.context.registers[kRsp];
    const std::optional<UnwindRule> rule = row.Compact();
    FrameState compact(hostile.context);
    if (!rule || rule->kind != UnwindRule::Kind::kPlain || compact.Step(*rule) != Cut::kNone)
      return;
    safe &= stepped && compact[kRip] == general[kRip] && compact[kRsp] == general[kRsp];
    for (const uint8_t number : kCalleeSaved) safe &= compact[number] == general[number];
  });
  FrameState(hostile.context).Evaluate(bytes);
  return safe;
}

}  // namespace perfd::test
