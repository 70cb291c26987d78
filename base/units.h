// Times are integer nanoseconds and sizes are bytes. This file reads the clocks, and converts
// both to and from the forms that people type.
#pragma once

#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>

#include "base/status.h"

namespace perfd {

inline constexpr int64_t kMicrosecond = 1000;
inline constexpr int64_t kMillisecond = 1000 * kMicrosecond;
inline constexpr int64_t kSecond = 1000 * kMillisecond;
inline constexpr int64_t kMinute = 60 * kSecond;
inline constexpr int64_t kHour = 60 * kMinute;
inline constexpr int64_t kDay = 24 * kHour;

inline int64_t ClockNs(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}
inline int64_t MonotonicNs() { return ClockNs(CLOCK_MONOTONIC); }
inline int64_t UnixNs() { return ClockNs(CLOCK_REALTIME); }

// "250ms", "1.5s", "1h30m", "7d"; a bare number is seconds. Never negative.
absl::StatusOr<int64_t> ParseDuration(std::string_view text);
// "4096", "512K", "20MB", "1.5GiB". Every suffix is a power of 1024.
absl::StatusOr<int64_t> ParseSize(std::string_view text);

std::string FormatDuration(__int128_t ns);                 // "1.25 s", "310 ms", "2.5 h"
std::string FormatSize(int64_t bytes);                     // "1.5 MB"
std::string FormatCount(int64_t count);                    // "9,412"
std::string Plural(int64_t count, std::string_view noun);  // "1 thread", "4 threads"
std::string FormatTime(int64_t unix_ns);                   // "2026-03-01 03:10:00", local time

}  // namespace perfd
