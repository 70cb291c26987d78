// The part of an archive that a request asks for.
#pragma once

#include "cli/serve/archive.h"
#include "cli/serve/http_server.h"

namespace perfd {

struct Choice {
  Filters filters;
  std::optional<TimeWindow> window;  // inside the archive's; none if that has no times
};

// From the parameters `since` and `until` (Unix microseconds), `last` (microseconds) and `only`
// (any number of terms such as "process=nginx"), each with that prefix; and `tasks`.
absl::StatusOr<Choice> ReadChoice(const WebRequest& request, const std::string& prefix,
                                  const Archive& archive, const Archive::Extent& extent);

}  // namespace perfd
