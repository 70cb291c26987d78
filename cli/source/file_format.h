// Tells other tools' files apart by their contents.
#pragma once

#include "cli/source/imported.h"

namespace perfd {

// For a format that perfd knows and cannot read, the error names it and the way to convert it. The
// first few bytes are enough for that where the format has a signature.
absl::Status RefuseBySignature(std::string_view start);
absl::StatusOr<ImportReader> ChooseReader(std::string_view bytes);

}  // namespace perfd
