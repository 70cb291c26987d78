#include "daemon/runtime/placing.h"

namespace perfd {
namespace {

uint64_t NativeAddressOf(const ScriptFrame& frame) {
  if (frame.raw.kind == PERFD_FRAME_NATIVE) return frame.raw.value;
  return frame.code == nullptr ? 0 : frame.code->native_address;
}

}  // namespace

void PlaceAroundExtensions(const Interpreter& interpreter, const MixedStack& stack) {
  const std::span<const NativeFrame> native = stack.native;
  if (stack.script.empty()) return;
  for (size_t i = 0; i + 1 < native.size(); ++i) {
    if (native[i].mapping->code->anonymous && interpreter.Holds(native[i + 1])) {
      stack.showing[i] = Showing::kLeftOut;
    }
  }
  const auto is_own = [&](size_t i) { return stack.showing[i] != Showing::kShown; };
  // The next frame inwards that is, or is not, the interpreter's; or the end.
  const auto next = [&](size_t from, bool own) {
    while (from-- > 0) {
      if (is_own(from) == own) return from;
    }
    return native.size();
  };
  // The root is `_start`, which may be in the interpreter's file too.
  size_t host = next(native.size() - (stack.whole && !native.empty() ? 1 : 0), true);
  for (auto frame = stack.script.rbegin(); frame != stack.script.rend(); ++frame) {
    frame->host = host;
    const size_t callee = host < native.size() ? next(host, false) : host;
    if (callee == native.size()) continue;
    const Mapping& mapping = *native[callee].mapping;
    const uint64_t address = NativeAddressOf(*frame);
    if (address < mapping.start || address >= mapping.end) continue;
    if (const size_t inner = next(callee, true); inner < native.size()) host = inner;
  }
}

}  // namespace perfd
