#include "cli/commands/output.h"

#include <sys/stat.h>

#include <cstdio>

#include <fmt/format.h>

#include "base/file.h"

namespace perfd {
namespace {

absl::Status WriteBuffered(int fd, const std::function<absl::Status(const ByteSink&)>& write) {
  constexpr size_t kBufferBytes = 64 << 10;
  std::string buffer;
  PERFD_TRY(write([&](std::string_view bytes) {
    if (buffer.append(bytes).size() < kBufferBytes) return absl::OkStatus();
    return WriteAll(fd, std::exchange(buffer, {}));
  }));
  return WriteAll(fd, buffer);
}

}  // namespace

absl::Status WriteOutput(const std::string& path,
                         const std::function<absl::Status(const ByteSink&)>& write) {
  if (path.empty() || path == "-") return WriteBuffered(STDOUT_FILENO, write);
  struct stat earlier {};
  const bool exists = lstat(path.c_str(), &earlier) == 0;
  if (exists && !S_ISREG(earlier.st_mode)) {  // a device, pipe or link stays what it is
    PERFD_ASSIGN(const UniqueFd fd, Open(path, O_WRONLY | O_CREAT | O_TRUNC));
    return WithContext(WriteBuffered(fd.get(), write), path);
  }
  const std::string partial = fmt::format("{}.{}.partial", path, getpid());
  const UniqueFd fd(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         exists ? earlier.st_mode & ACCESSPERMS : DEFFILEMODE));
  if (!fd) return ErrnoError("cannot create " + path);
  absl::Status status = WriteBuffered(fd.get(), write);
  if (status.ok() && std::rename(partial.c_str(), path.c_str()) != 0) {
    status = ErrnoError("cannot replace it");
  }
  if (!status.ok()) unlink(partial.c_str());
  return WithContext(status, path);
}

}  // namespace perfd
