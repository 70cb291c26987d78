// The times that --since and --until take.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/status.h"

namespace perfd {

struct TimeSpec {
  enum class Kind { kUnix, kFromStart, kTimeOfDay };
  Kind kind{};
  int64_t ns = 0;  // since 1970, the recording's start, or local midnight
};

// "10m" (ago), "now", "+2s", "03:10", "03:10:30", "2026-03-01", "2026-03-01 03:10", RFC 3339, or
// "@" and Unix seconds.
absl::StatusOr<TimeSpec> ParseTimeSpec(const std::string& text, int64_t now_ns);

struct TimeWindow {
  int64_t begin_ns = 0;
  int64_t end_ns = INT64_MAX;
};

// The Unix times meant, for data that covers `extent` (for history, from 0 until now). A time of
// day starts the window at its last occurrence before the data's end, and ends the window at its
// next occurrence after that. An empty window is an error.
absl::StatusOr<TimeWindow> ResolveWindow(const std::optional<TimeSpec>& since,
                                         const std::optional<TimeSpec>& until, TimeWindow extent);

}  // namespace perfd
