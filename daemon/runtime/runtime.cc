#include "daemon/runtime/runtime.h"

#include <algorithm>

// Each is defined in its own file.
#define PERFD_EACH_RUNTIME(DO) \
  DO(PerlRuntime)              \
  DO(PythonRuntime)

namespace perfd {

#define PERFD_DECLARE_RUNTIME(function) const Runtime& function();
PERFD_EACH_RUNTIME(PERFD_DECLARE_RUNTIME)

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
