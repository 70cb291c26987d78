// Files as sources: recordings, pprof and folded stacks, told apart by their contents.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "cli/profile/loader.h"

namespace perfd {

// The limits of a pprof or folded file.
inline constexpr size_t kMaxImportBytes = 256 << 20;  // packed or unpacked
inline constexpr size_t kMaxImportRows = 16 << 20;    // samples, or new strings, frames and stacks

struct ReadOptions {
  int64_t count_ns = kMicrosecond;  // what 1 stands for in a file whose counts have no unit
  std::function<void(std::string_view)> warn = [](std::string_view) {};
};

// "-" is standard input. Errors name the file, and the line or byte.
absl::StatusOr<Profile> LoadFiles(const std::vector<std::string>& paths,
                                  const ReadOptions& options);

// Each gives a batch without instants, whose rows are in `builder`.
absl::StatusOr<Batch> ReadFolded(std::string_view text, int64_t count_ns, TableBuilder& builder);
absl::StatusOr<Batch> ReadPprof(std::string_view bytes, int64_t count_ns, TableBuilder& builder);

}  // namespace perfd
