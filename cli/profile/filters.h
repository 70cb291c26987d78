#pragma once

#include "cli/filter/filters.h"
#include "cli/profile/profile.h"

namespace perfd {

// Narrows the profile, and fills in Profile::idle. Returns a warning for each filter that matched
// nothing. Filters of time and spans recount the ledgers; those of states and stacks leave them.
absl::StatusOr<std::vector<std::string>> ApplyFilters(const Filters& filters, Profile& profile);

}  // namespace perfd
