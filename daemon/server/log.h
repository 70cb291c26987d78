// The daemon's log, and its memory of what has gone wrong. Both are thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace perfd {

// Points spdlog at the file, or at standard error if `file` is empty. Calling it again opens the
// file anew, for log rotation. SPDLOG_LEVEL overrides `level`.
absl::Status OpenLog(const std::string& file, const std::string& level);

// Each is one line, whatever the message holds.
void LogInfo(std::string_view message);
void LogWarning(std::string_view message);

// Trouble that the daemon carries on from, for `perfd-ctl status`.
class Problems {
 public:
  struct Latest {
    std::string kind;
    int64_t count = 0;
    int64_t first_ns = 0;  // Unix time
    int64_t time_ns = 0;
    std::string message;
    int64_t logged_ns = 0;  // monotonic
  };

  // `kind` is one of a fixed few words. Each kind is logged at most once in a few seconds.
  void Report(std::string_view kind, std::string_view message);
  std::vector<Latest> List() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Latest> kinds_;
};

}  // namespace perfd
