// Where debug files are kept.
#pragma once

#include <span>
#include <string>

#include "base/owner.h"
#include "object/protocol/requests.h"

namespace perfd {

// Opens a regular file that starts as ELF does, and nothing else: paths come from untrusted files,
// and the daemon can read everything. Unless `root` is -1, the path cannot leave that directory.
UniqueFd OpenElf(const std::string& path, int root = -1);
bool StartsAsElf(int fd);

// Whether the text is a plausible build id, in lower-case hexadecimal.
bool IsBuildId(std::string_view text);

// The first candidate for the module at `path` that the helper has not turned down. Looks in
// `debug_dirs`, then in the usual places under `root` (unless it is -1) and under our own root.
UniqueFd FindDebugFile(FileQuery query, const std::string& path, int root,
                       std::span<const std::string> debug_dirs);

}  // namespace perfd
