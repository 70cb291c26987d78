#include "daemon/object/index_folder.h"

#include <dirent.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "base/file.h"
#include "base/units.h"

namespace perfd {
namespace {

constexpr uint64_t kMostScratchBytes = uint64_t{4} << 30;

}  // namespace

std::shared_ptr<NameIndex> IndexFolder::Open(const std::string& name) {
  const std::lock_guard lock(mutex_);
  absl::erase_if(open_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<NameIndex> index = open_[name].lock();
  if (!index) open_[name] = index = NameIndex::Open(path_ + "/" + name);
  return index;
}

absl::StatusOr<std::shared_ptr<NameIndex>> IndexFolder::Create(const std::string& name,
                                                               uint64_t seed, uint64_t digest) {
  mkdir(path_.c_str(), 0700);
  const std::lock_guard lock(mutex_);
  PERFD_ASSIGN(std::shared_ptr<NameIndex> index,
               NameIndex::Create(path_ + "/" + name, seed, digest));
  open_[name] = index;
  return index;
}

absl::Status IndexFolder::MakeRoom() {
  const std::lock_guard lock(mutex_);
  const Owned<DIR, closedir> listing(opendir(path_.c_str()));
  if (listing == nullptr) return ErrnoError("cannot list " + path_);
  std::vector<std::tuple<int64_t, int64_t, std::string>> others;  // when used, size and name
  int64_t total_bytes = 0;
  while (const dirent* entry = readdir(listing.get())) {
    struct stat file {};
    if (fstatat(dirfd(listing.get()), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(file.st_mode)) {
      continue;
    }
    total_bytes += file.st_size;
    if (!open_[entry->d_name].expired()) continue;
    others.emplace_back(file.st_mtim.tv_sec * kSecond + file.st_mtim.tv_nsec, file.st_size,
                        entry->d_name);
  }
  std::ranges::sort(others);
  for (const auto& [used_ns, size_bytes, other] : others) {
    if (total_bytes >= most_bytes_ && unlinkat(dirfd(listing.get()), other.c_str(), 0) == 0) {
      total_bytes -= size_bytes;
    }
  }
  if (total_bytes < most_bytes_) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      fmt::format("the indexes in use have reached the limit of {}", FormatSize(most_bytes_)));
}

// History must not go short of room for it.
absl::StatusOr<UniqueFd> IndexFolder::MakeScratchFile(uint64_t size_bytes) const {
  struct statvfs disk {};
  if (statvfs(path_.c_str(), &disk) != 0) return ErrnoError("cannot examine " + path_);
  if (size_bytes > std::min<uint64_t>(kMostScratchBytes, disk.f_bavail * disk.f_frsize / 2)) {
    return absl::ResourceExhaustedError(
        fmt::format("its DWARF unpacks to more than {}, or than half of the free space in {}",
                    FormatSize(kMostScratchBytes), path_));
  }
  return perfd::Open(path_, O_RDWR | O_TMPFILE, 0600);
}

}  // namespace perfd
