// Continuous capture's stream on disk, within limits of age and size. Trouble with the disk loses
// batches and is reported, but stops nothing.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/owner.h"
#include "base/units.h"
#include "daemon/history/segment_files.h"

namespace perfd {

// One thread at a time may Append and Seal. Any thread may call the rest.
class History {
 public:
  struct Limits {
    int64_t retain_ns = 7 * kDay;
    int64_t max_disk_bytes = int64_t{1} << 30;
  };
  struct Options {
    std::string directory;  // made if need be, and closed to all but its owner
    Limits limits;
    // `kind` is "disk-full", "write-failed" or "damaged-segment".
    std::function<void(std::string_view kind, std::string_view message)> report;
    // Ages run on this clock, so that a step of the wall clock expires nothing.
    std::function<int64_t()> steady_ns = [] { return ClockNs(CLOCK_BOOTTIME); };
  };
  enum class Next { kSameSegment, kNewSegment };

  // Fails if another daemon has the directory.
  static absl::StatusOr<std::unique_ptr<History>> Open(Options options);
  ~History() { Seal(); }

  // One batch, which is on disk when this returns. After kNewSegment, batches that do not start a
  // segment may be dropped.
  Next Append(std::string_view bytes, bool starts_segment, int64_t begin_ns, int64_t end_ns);
  // Finishes the open segment.
  void Seal();

  // Removes segments that are past the limits.
  void Expire();
  void SetLimits(const Limits& limits);
  // Leaves part of the disk limit to other files, each for as long as the segment of its number.
  void Reserve(const std::map<uint64_t, int64_t>& bytes_by_segment);
  Limits limits() const;
  const std::string& directory() const { return options_.directory; }

  // Oldest first. Numbers rise by one.
  std::vector<SegmentFile> List() const;
  // A segment's whole batches from `offset_bytes` on, in pieces. kNotFound if it has expired,
  // kDataLoss if it cannot be read; or else `visit`'s error.
  absl::Status Read(uint64_t number, int64_t offset_bytes,
                    const std::function<absl::Status(std::string_view)>& visit) const;

 private:
  struct Entry {
    SegmentFile file;
    int64_t written_ns = 0;  // on the steady clock
    int64_t reserved_bytes = 0;
  };

  explicit History(Options options) : options_(std::move(options)) {}
  absl::Status Load();
  absl::Status Store(std::string_view bytes, int64_t begin_ns, int64_t end_ns);
  absl::Status WriteDurably(std::string_view bytes, int64_t offset_bytes);
  bool SegmentIsFull() const;
  bool YieldSpace();
  // These two need mutex_.
  void Shrink(int64_t max_bytes);
  void RemoveOldest();

  Options options_;  // mutex_ guards its limits
  UniqueFd directory_fd_;

  // The writer's.
  UniqueFd open_fd_;
  int64_t opened_ns_ = 0;
  uint64_t next_number_ = 0;
  int64_t kept_when_full_bytes_ = 0;
  std::optional<int64_t> lost_since_ns_;  // if the latest batch could not be stored

  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  int64_t total_bytes_ = 0;  // with those reserved
};

}  // namespace perfd
