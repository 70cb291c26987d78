#include "daemon/collect/stack_record.h"

#include <algorithm>

namespace perfd {

StackRecord::StackRecord(std::span<const std::byte> bytes)
    : head(*reinterpret_cast<const perfd_stack*>(bytes.data())) {
  const auto take = [&bytes](size_t count) {
    const std::span<const std::byte> part = bytes.first(std::min(count, bytes.size()));
    bytes = bytes.subspan(std::min((count + 7) & ~size_t{7}, bytes.size()));
    return part;
  };
  const auto take_range = [&](const perfd_range& range) {
    return StackCopy{range.address, take(range.bytes), range.capped != 0, range.fiber != 0};
  };
  take(sizeof(head));
  const std::span<const std::byte> addresses = take(head.kernel_bytes);
  kernel = {reinterpret_cast<const uint64_t*>(addresses.data()),
            addresses.size() / sizeof(uint64_t)};
  const std::span<const std::byte> characters = take(head.text_bytes);
  text = {reinterpret_cast<const char*>(characters.data()), characters.size()};
  const std::span<const std::byte> frames = take(head.script.frames * sizeof(perfd_script_frame));
  script = {reinterpret_cast<const perfd_script_frame*>(frames.data()),
            frames.size() / sizeof(perfd_script_frame)};

  std::ranges::copy(head.registers, user.registers.begin());
  user.time_ns = static_cast<int64_t>(head.header.time_ns);
  user.stack = take_range(head.stack);
  user.other_stack = take_range(head.other_stack);
  user.other_stack.stack_pointer = head.goroutine_sp;
  user.other_stack.program_counter = head.goroutine_pc;
  user.other_stack.link = head.goroutine_link;
  const auto entry = std::ranges::find(script, PERFD_FRAME_ENTRY, &perfd_script_frame::kind);
  if (entry != script.end()) user.interpreter_local = entry->value;
}

}  // namespace perfd
