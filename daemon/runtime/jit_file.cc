#include "daemon/runtime/jit_file.h"

#include <sys/stat.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "daemon/process/rooted.h"

namespace perfd {
namespace {

constexpr int64_t kLargestJitFileBytes = 1 << 30;
constexpr size_t kMostNameBytes = 32 << 20;
// Samples wait while it is read, so each call reads only so much.
constexpr int64_t kPieceBytes = 1 << 20;
constexpr int kPiecesAtOnce = 16;
constexpr int64_t kCheckedBytes = 256;

std::string ReadAt(const UniqueFd& fd, int64_t offset, int64_t size_bytes) {
  std::string bytes(size_bytes, '\0');
  bytes.resize(std::max<ssize_t>(pread(fd.get(), bytes.data(), bytes.size(), offset), 0));
  return bytes;
}

}  // namespace

UniqueFd JitFile::OpenChecked(int64_t& size_bytes) {
  UniqueFd fd = OpenRegularUnder(folder_, name_);
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0) return {};
  size_bytes = status.st_size;
  problem_.clear();
  if (std::ranges::count(writer_.users, status.st_uid) == 0) {
    problem_ = "belongs to another user";
  } else if (status.st_mtim.tv_sec + 1 < writer_.started_unix_ns / kSecond) {
    problem_ = "is older than its process";
  } else if (size_bytes > kLargestJitFileBytes) {
    problem_ = "is larger than 1 GiB";
  } else if (symbols_.memory_bytes() > kMostNameBytes) {
    problem_ = "has more than 32 MiB of names";
  }
  if (problem_.empty()) return fd;
  problem_ = fmt::format("{} {}, so it is not read", name_, problem_);
  symbols_ = {};  // what it says now would have replaced some of these
  return {};
}

void JitFile::Forget() {
  symbols_ = {};
  used_bytes_ = seen_bytes_ = 0;
  last_seen_.clear();
}

void JitFile::Refresh() {
  if (used_bytes_ != 0 && !problem_.empty()) return;  // given up part of the way through
  int64_t size_bytes = 0;
  const UniqueFd fd = OpenChecked(size_bytes);
  if (!fd) return;
  const auto checked = static_cast<int64_t>(last_seen_.size());
  if (ReadAt(fd, seen_bytes_ - checked, checked) != last_seen_) Forget();

  for (int piece = 0; piece < kPiecesAtOnce && std::max(used_bytes_, seen_bytes_) < size_bytes &&
                      symbols_.memory_bytes() <= kMostNameBytes;
       ++piece) {
    const std::string bytes =
        ReadAt(fd, used_bytes_, std::min(kPieceBytes, size_bytes - used_bytes_));
    const size_t used = format_ == Format::kPerfMap ? symbols_.ReadPerfMap(bytes)
                                                    : symbols_.ReadJitDump(bytes, used_bytes_ == 0);
    seen_bytes_ = used_bytes_ + static_cast<int64_t>(bytes.size());
    last_seen_ = bytes.substr(bytes.size() - std::min<size_t>(bytes.size(), kCheckedBytes));
    used_bytes_ += static_cast<int64_t>(used);
    if (used != 0) continue;
    if (bytes.size() == kPieceBytes) {
      used_bytes_ = seen_bytes_;
      problem_ = fmt::format("{} is malformed, so the rest of it is not read", name_);
    }
    return;
  }
}

}  // namespace perfd
