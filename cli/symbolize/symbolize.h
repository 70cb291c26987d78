// Gives a recording the names that it lacks, and keeps all else in it as it is.
#pragma once

#include <functional>
#include <string_view>

#include "cli/symbolize/module_namer.h"
#include "cli/symbolize/module_outcome.h"

namespace perfd {

// Both read the recording from the descriptor's position to its end.
absl::StatusOr<ModuleOutcomes> FindMissingNames(int fd, ModuleNamer& namer,
                                                const ModuleNamer::Warn& warn);
absl::Status WriteWithNames(int fd, const ModuleOutcomes& outcomes,
                            const std::function<absl::Status(std::string_view)>& sink);

}  // namespace perfd
