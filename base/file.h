// Whole-file and whole-buffer I/O. Descriptors are close-on-exec, and EINTR is retried.
#pragma once

#include <fcntl.h>

#include <span>
#include <string>
#include <string_view>

#include "base/owner.h"
#include "base/status.h"

namespace perfd {

absl::StatusOr<UniqueFd> Open(const std::string& path, int flags = O_RDONLY, mode_t mode = 0644);

// One read: the count of bytes, 0 at the end.
absl::StatusOr<size_t> ReadSome(int fd, std::span<char> buffer);

// Everything up to the end. More than `limit_bytes` is kResourceExhausted.
inline constexpr size_t kDefaultReadLimitBytes = 64 << 20;
absl::StatusOr<std::string> ReadAll(int fd, size_t limit_bytes = kDefaultReadLimitBytes);
absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     size_t limit_bytes = kDefaultReadLimitBytes);

absl::Status WriteAll(int fd, std::string_view bytes);
absl::Status WriteFile(const std::string& path, std::string_view bytes, mode_t mode = 0644);

// A shared mapping of the descriptor.
absl::StatusOr<UniqueMapping> Map(int fd, size_t size_bytes, int protection, off_t offset = 0);

}  // namespace perfd
