// How far the shipper has got in the daemon's history, kept across crashes.
#pragma once

#include <string>

#include "base/owner.h"
#include "base/status.h"

namespace perfd {

struct Cursor {
  uint64_t segment = 0;
  int64_t segment_begin_ns = 0;  // 0 before the first; tells the segment from a later namesake
  int64_t batches = 0;           // of that segment, sent
  int64_t whole = 0;             // 1 if it has no more
  int64_t shipped_until_ns = 0;
  int64_t expired_ns = 0;
  int64_t rejected_batches = 0;
};

// Only one process at a time can hold a directory's cursor.
class CursorFile {
 public:
  static absl::StatusOr<CursorFile> Lock(const std::string& directory);

  absl::StatusOr<Cursor> Read() const;
  // On disk when it returns. A crash leaves the old cursor or the new.
  absl::Status Write(const Cursor& cursor) const;

 private:
  CursorFile(std::string path, UniqueFd directory)
      : path_(std::move(path)), directory_(std::move(directory)) {}

  std::string path_;
  UniqueFd directory_;
};

}  // namespace perfd
