// One program's names and lines, as a file that outlasts the daemon. It is only a cache: whatever
// in it is damaged, or is from another release, counts as absent. Thread-safe.
//
// The file is a series of pieces, each a number, a size and a zstd frame. The first piece is the
// Identity. Each other is the NameBlock of that number, in the order in which they were read.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "base/owner.h"
#include "base/status.h"
#include "object/protocol/index_requests.h"

namespace perfd {

class NameIndex {
 public:
  // Of the program: see DescribeRequest.
  struct Identity {
    std::string release;
    uint64_t seed = 0;
    uint64_t digest = 0;
    PERFD_FIELDS(release, seed, digest)
  };

  // Null if there is none that this release can use.
  static std::shared_ptr<NameIndex> Open(const std::string& path);
  static absl::StatusOr<std::shared_ptr<NameIndex>> Create(const std::string& path, uint64_t seed,
                                                           uint64_t digest);

  const Identity& identity() const { return identity_; }
  int64_t size_bytes() const;
  bool Has(uint64_t block) const;
  // The block is untrusted.
  absl::Status Add(uint64_t number, const NameBlock& block);

  // For each offset: nothing if its block is absent, and no frames if the block does not name it.
  std::vector<std::optional<Location>> Find(std::span<const uint64_t> offsets);

 private:
  struct Piece {
    int64_t offset = 0;
    uint64_t size_bytes = 0;
  };

  explicit NameIndex(UniqueFd fd) : fd_(std::move(fd)) {}
  absl::Status Append(uint64_t number, std::string_view bytes);
  std::string Read(uint64_t number) const;
  std::optional<NameBlock> ReadBlock(uint64_t number);

  const UniqueFd fd_;
  Identity identity_;
  mutable std::mutex mutex_;  // guards the rest
  absl::flat_hash_map<uint64_t, Piece> pieces_;
  int64_t end_ = 0;
};

}  // namespace perfd
