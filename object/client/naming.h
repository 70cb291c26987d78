// Naming a file's offsets through the helper, for the daemon and for `perfd-ctl symbolize`.
#pragma once

#include <span>

#include "object/client/helper_process.h"

namespace perfd {

// One location for each offset, in order. The advice is only what was wrong with the files.
absl::StatusOr<ObjectNames> AskNames(HelperProcess& helper, const HelperFile& file,
                                     std::span<const uint64_t> offsets,
                                     uint64_t unpack_below_bytes = UINT64_MAX);

}  // namespace perfd
