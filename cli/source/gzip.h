#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace perfd {

inline constexpr std::string_view kGzipMagic = "\x1f\x8b";

absl::StatusOr<std::string> Gzip(std::string_view bytes);
// Stops with kResourceExhausted as soon as the result passes the limit.
absl::StatusOr<std::string> Gunzip(std::string_view packed, size_t limit_bytes);

}  // namespace perfd
