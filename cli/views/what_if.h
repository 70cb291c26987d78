// The output of `perfd-ctl whatif`.
#pragma once

#include <string>
#include <vector>

#include "cli/analysis/what_if.h"
#include "cli/views/report.h"

namespace perfd {

// A prediction, or with no speed-ups a ranking; as text or JSON, by the report's options.
absl::StatusOr<std::string> RenderWhatIf(const Report& report,
                                         const std::vector<Speedup>& speedups);

}  // namespace perfd
