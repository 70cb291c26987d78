// The interactive page (docs/page.md). Its scripts are in page/.
#pragma once

#include <string>

#include "cli/profile/profile.h"
#include "cli/profile/source_files.h"

namespace perfd {

// One HTML file that needs nothing else. `base` is a profile to compare with, or null. Every sample
// of both must have a stack (AddMarkerFrames).
std::string RenderPage(const Profile& profile, const Profile* base, SourceFiles& sources);

}  // namespace perfd
