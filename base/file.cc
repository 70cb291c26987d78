#include "base/file.h"

#include <array>

#include <fmt/format.h>

namespace perfd {

absl::StatusOr<UniqueFd> Open(const std::string& path, int flags, mode_t mode) {
  UniqueFd fd(TEMP_FAILURE_RETRY(open(path.c_str(), flags | O_CLOEXEC, mode)));
  const int error = errno;
  if (!fd) return ErrnoError("cannot open " + path, error);
  return fd;
}

absl::StatusOr<size_t> ReadSome(int fd, std::span<char> buffer) {
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
  if (count < 0) return ErrnoError("cannot read");
  return static_cast<size_t>(count);
}

absl::StatusOr<std::string> ReadAll(int fd, size_t limit_bytes) {
  std::string bytes;
  std::array<char, 64 << 10> buffer;
  while (true) {
    PERFD_ASSIGN(const size_t count, ReadSome(fd, buffer));
    if (count == 0) return bytes;
    if (bytes.size() + count > limit_bytes) {
      return absl::ResourceExhaustedError(
          fmt::format("larger than the limit of {} bytes", limit_bytes));
    }
    bytes.append(buffer.data(), count);
  }
}

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t limit_bytes) {
  PERFD_ASSIGN(const UniqueFd fd, Open(path));
  absl::StatusOr<std::string> bytes = ReadAll(fd.get(), limit_bytes);
  if (!bytes.ok()) return WithContext(bytes.status(), path);
  return bytes;
}

absl::Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count < 0) return ErrnoError("cannot write");
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status WriteFile(const std::string& path, std::string_view bytes, mode_t mode) {
  PERFD_ASSIGN(const UniqueFd fd, Open(path, O_WRONLY | O_CREAT | O_TRUNC, mode));
  return WithContext(WriteAll(fd.get(), bytes), path);
}

absl::StatusOr<UniqueMapping> Map(int fd, size_t size_bytes, int protection, off_t offset) {
  void* address = mmap(nullptr, size_bytes, protection, MAP_SHARED, fd, offset);
  if (address == MAP_FAILED) return ErrnoError("cannot map");
  return UniqueMapping(static_cast<std::byte*>(address), Unmap{size_bytes});
}

}  // namespace perfd
