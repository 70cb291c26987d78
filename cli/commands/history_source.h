// The daemon's history as a SOURCE.
#pragma once

#include "cli/commands/command.h"
#include "cli/profile/filters.h"

namespace perfd {

// Whether these filters, with no file named, ask for history. An offset (+2s) needs a recording.
bool AsksForHistory(const Filters& filters);

// Loads the times that the filters give, and applies them all. Warnings go to stderr.
absl::StatusOr<Profile> LoadHistory(const Invocation& invocation, Filters filters);

}  // namespace perfd
