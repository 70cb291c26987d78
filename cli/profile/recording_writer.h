#pragma once

#include <functional>
#include <string_view>

#include "base/status.h"
#include "cli/profile/profile.h"

namespace perfd {

// Takes output a piece at a time.
using ByteSink = std::function<absl::Status(std::string_view)>;

// Writes a recording that loads as the same profile. Rows that nothing refers to are left out.
absl::Status WriteRecording(const Profile& profile, const ByteSink& sink);

}  // namespace perfd
