// A job that is slow because it starts so many processes, none of which takes long.
#pragma once

#include <optional>
#include <vector>

#include "cli/analysis/charge.h"

namespace perfd {

struct ShortProcesses {
  TotalNs ns = 0;  // of the path
  size_t count = 0;
  std::vector<std::pair<StringId, size_t>> programs;  // and how many of each, the commonest first
  ThreadId starter{};  // the lasting thread that most of them come from, if any
};

// None unless there are many, and they take most of the path.
std::optional<ShortProcesses> FindShortProcesses(const Schedule& schedule,
                                                 const std::vector<Charge>& path);

}  // namespace perfd
