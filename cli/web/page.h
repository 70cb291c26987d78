// The interactive page (docs/page.md). Its scripts are in page/.
#pragma once

#include "cli/formats/writers.h"

namespace perfd {

// One HTML file that needs nothing else.
absl::Status WritePage(const Profile& profile, const ExportOptions& options, const ByteSink& sink);

}  // namespace perfd
