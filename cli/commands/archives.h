// A command's source, as `serve` browses it.
#pragma once

#include "cli/commands/source.h"
#include "cli/serve/archive.h"

namespace perfd {

// With no source at all it is perfd.data, or if there is none, history.
absl::StatusOr<Archive> OpenArchive(ProfileSource source, const Invocation& invocation,
                                    const CodeOptions& code);

}  // namespace perfd
