#include "daemon/runtime/runtime.h"

#include <algorithm>
#include <atomic>

#include <fmt/format.h>

#include "base/utf8.h"

// Each is defined in its own file.
#define PERFD_EACH_RUNTIME(DO) \
  DO(HotSpotRuntime)           \
  DO(PerlRuntime)              \
  DO(PhpRuntime)               \
  DO(PythonRuntime)            \
  DO(RubyRuntime)              \
  DO(V8Runtime)

namespace perfd {

#define PERFD_DECLARE_RUNTIME(function) const Runtime& function();
PERFD_EACH_RUNTIME(PERFD_DECLARE_RUNTIME)

const DefinedSymbol* Interpreter::Symbol(std::string_view name) const {
  const auto found = symbols.find(name);
  return found == symbols.end() ? nullptr : &found->second;
}

// Such as "ruby3.1".
bool Runtime::IsLauncher(std::string_view file) const {
  return file.starts_with(name()) &&
         file.find_first_not_of("0123456789.", name().size()) == file.npos;
}

uint64_t ScriptCode::NewSerial() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

void ScriptCode::ExtendTo(int32_t end, uint32_t line) {
  if (!lines.empty() && end <= lines.back().end) return;
  if (lines.empty() || lines.back().line != line) lines.push_back({end, line});
  lines.back().end = end;
}

size_t ScriptCode::memory_bytes() const {
  return sizeof(*this) + name.size() + file.size() + lines.capacity() * sizeof(LineRange);
}

std::string TextOfCharacters(std::string_view bytes, size_t width) {
  if (width != 1 && width != 2 && width != 4) return "";
  std::string text;
  for (uint32_t high = 0; bytes.size() >= width; bytes.remove_prefix(width)) {
    uint32_t point = 0;
    std::memcpy(&point, bytes.data(), width);
    if (point == 0) return "";
    if (high != 0 && point >> 10 == 0xdc00 >> 10)
      point = 0x10000 + (high % 1024 << 10) + point % 1024;
    high = point >> 10 == 0xd800 >> 10 ? point : 0;  // the first of a pair, in UTF-16
    if (high == 0) text += Utf8Of(point);
  }
  return text;
}

const ScriptCode& UnknownCode() {
  static const ScriptCode kUnknown;
  return kUnknown;
}

absl::Status Unsupported(std::string_view what, std::string_view supported) {
  return absl::UnimplementedError(
      fmt::format("is {}, so its stacks have only native frames; perfd reads {}", what, supported));
}

absl::Status UntriedHere() {
  return Unsupported("a runtime that perfd has not been tested with on arm64", kTriedOnArm64);
}

uint32_t ScriptCode::LineAt(int32_t position) const {
  if (position_is_line) return std::max(position, 0);
  if (position < 0) return first_line;
  const auto range = std::ranges::upper_bound(lines, position, {}, &LineRange::end);
  return range == lines.end() ? 0 : range->line;
}

std::span<const Runtime* const> Runtimes() {
#define PERFD_LIST_RUNTIME(function) &function(),
  static const Runtime* const kAll[] = {PERFD_EACH_RUNTIME(PERFD_LIST_RUNTIME)};
  static_assert(std::size(kAll) < PERFD_RUNTIMES);
  return kAll;
}

uint16_t IdOf(const Runtime& runtime) {
  return 1 + (std::ranges::find(Runtimes(), &runtime) - Runtimes().begin());
}

const Runtime* FindRuntime(uint16_t id) {
  return id == 0 || id > Runtimes().size() ? nullptr : Runtimes()[id - 1];
}

const Runtime* FindRuntime(FrameKind kind) {
  const auto found = std::ranges::find(Runtimes(), kind, &Runtime::kind);
  return found == Runtimes().end() ? nullptr : *found;
}

}  // namespace perfd
