// Gives a recording the names that it lacks, and keeps all else in it as it is.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/symbolize/module_namer.h"

namespace perfd {

// What is known now of a module whose names were incomplete.
struct ModuleOutcome {
  std::string path;
  bool improved = false;
  Naming naming{};
  std::string advice;
  std::map<uint64_t, Location> locations;  // by offset, if improved
};

// By build id and path.
using ModuleOutcomes = std::map<std::pair<std::string, std::string>, ModuleOutcome>;

// Both read the recording from the descriptor's position to its end.
absl::StatusOr<ModuleOutcomes> FindMissingNames(int fd, ModuleNamer& namer,
                                                const ModuleNamer::Warn& warn);
absl::Status WriteWithNames(int fd, const ModuleOutcomes& outcomes,
                            const std::function<absl::Status(std::string_view)>& sink);

}  // namespace perfd
