// Who holds the memory, in words.
#pragma once

#include <string>

#include "cli/analysis/held_memory.h"
#include "cli/views/report.h"

namespace perfd {

// Memory that no sampled fault brought in.
struct OtherMemory {
  std::string_view name;
  std::string_view meaning;
  int64_t bytes = 0;
};
std::vector<OtherMemory> OtherMemoryOf(const HeldMemory& held);

std::string MemoryVerdict(const Report& report, const MemoryHistory& history,
                          const std::optional<HeldMemory>& held);
std::string HoldersText(const Report& report, const HeldMemory& held, bool names_processes);

// The first screen's line, or nothing.
std::string MemoryNewsText(const Report& report);

}  // namespace perfd
