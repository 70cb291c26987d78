// The files of roll-ups. Each is FIRST_COUNT_BYTES.rollup, for COUNT segments from number FIRST
// that hold BYTES together. It has two parts, each after its length and CRC-32: the index, and then
// the totals as a stream. All can be built again from history, so a damaged one is removed.
#pragma once

#include <compare>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "daemon/history/roll_up_index.h"
#include "daemon/history/segment_files.h"

namespace perfd {

// A roll-up covers one segment, or this many roll-ups of the level below.
inline constexpr size_t kRollUpParts = 8;
inline constexpr int kRollUpLevels = 4;
constexpr size_t SegmentsAtLevel(int level) {
  return level == 0 ? 1 : kRollUpParts * SegmentsAtLevel(level - 1);
}

struct RollUpKey {
  uint64_t first = 0;
  uint64_t count = 0;
  int64_t segment_bytes = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): no pointer
  auto operator<=>(const RollUpKey&) const = default;
};

// Of the roll-up at `level` that starts with the first of the segments, if there can be one: its
// first number is a multiple of its count, and its segments are all there and finished.
std::optional<RollUpKey> RollUpKeyAt(std::span<const SegmentFile> segments, int level);

// Thread-safe.
class RollUpStore {
 public:
  struct Entry {
    RollUpSize size;
    int64_t file_bytes = 0;
  };

  // The directory is made with the first roll-up.
  explicit RollUpStore(std::string directory);

  std::map<RollUpKey, Entry> List() const;
  std::optional<Entry> Find(const RollUpKey& key) const;
  // None if the file has gone, or was damaged.
  std::optional<RollUpIndex> ReadIndex(const RollUpKey& key);
  std::optional<std::string> ReadTotals(const RollUpKey& key);

  absl::Status Write(const RollUpKey& key, const RollUpIndex& index, const std::string& totals);
  void Remove(const RollUpKey& key);

 private:
  std::string PathOf(const RollUpKey& key) const;
  absl::StatusOr<std::string> ReadPart(const RollUpKey& key, int number) const;

  const std::string directory_;
  mutable std::mutex mutex_;
  std::map<RollUpKey, Entry> entries_;
};

}  // namespace perfd
