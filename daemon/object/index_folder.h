// The folder of NameIndexes, which keeps to a size. Thread-safe.
#pragma once

#include <string>

#include "daemon/object/name_index.h"

namespace perfd {

class IndexFolder {
 public:
  // It is made when the first index is.
  IndexFolder(std::string path, int64_t most_bytes)
      : path_(std::move(path)), most_bytes_(most_bytes) {}

  // The same index for as long as someone holds it. Null if there is none.
  std::shared_ptr<NameIndex> Open(const std::string& name);
  absl::StatusOr<std::shared_ptr<NameIndex>> Create(const std::string& name, uint64_t seed,
                                                    uint64_t digest);
  // Removes the least recently used of those that nobody holds, until one may grow by a block.
  absl::Status MakeRoom();

  // A file without a name.
  absl::StatusOr<UniqueFd> MakeScratchFile(uint64_t size_bytes) const;

 private:
  const std::string path_;
  const int64_t most_bytes_;
  std::mutex mutex_;
  absl::flat_hash_map<std::string, std::weak_ptr<NameIndex>> open_;
};

}  // namespace perfd
