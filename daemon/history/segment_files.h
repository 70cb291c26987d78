// The files of history. Each holds one segment of the stream, and so is a recording by itself.
// One that is being written is NUMBER.perfd; a finished one is NUMBER_BEGIN_END.perfd, so that
// neither a query nor a restart has to open it to learn its times.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace perfd {

struct SegmentFile {
  uint64_t number = 0;
  int64_t begin_ns = 0;  // Unix time
  int64_t end_ns = 0;
  int64_t size_bytes = 0;
  std::string name;
  bool open = false;
};

std::string OpenSegmentName(uint64_t number);

// Gives the file its finished name. If that fails, the next ScanSegments does it.
void FinishSegment(const std::string& directory, SegmentFile& segment);

// The directory's segments, oldest first, all finished. One that a crash left open is cut back to
// its last whole batch. Other files are left alone.
absl::StatusOr<std::vector<SegmentFile>> ScanSegments(
    const std::string& directory, const std::function<void(std::string_view)>& report_damage);

}  // namespace perfd
