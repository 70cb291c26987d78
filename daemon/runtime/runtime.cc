#include "daemon/runtime/runtime.h"

#include <algorithm>

namespace perfd {

uint32_t ScriptCode::LineAt(int32_t position) const {
  if (position_is_line) return std::max(position, 0);
  if (position < 0) return first_line;
  const auto range = std::ranges::upper_bound(lines, position, {}, &LineRange::end);
  return range == lines.end() ? 0 : range->line;
}

std::span<const Runtime* const> Runtimes() {
  static const Runtime* const kAll[] = {&PythonRuntime(), &PerlRuntime()};
  return kAll;
}

const Runtime* FindRuntime(uint16_t id) {
  const auto found = std::ranges::find(Runtimes(), id, &Runtime::id);
  return found == Runtimes().end() ? nullptr : *found;
}

}  // namespace perfd
