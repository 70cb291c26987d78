#include "daemon/process/cgroup.h"

#include <fcntl.h>
#include <mntent.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <cstring>

#include <fmt/format.h>

#include "base/text.h"

namespace perfd {

CgroupTree::CgroupTree() {
  const Owned<FILE, endmntent> mounts(setmntent("/proc/self/mounts", "re"));
  mntent entry{};
  std::array<char, 2 * PATH_MAX> buffer;
  while (mounts && getmntent_r(mounts.get(), &entry, buffer.data(), buffer.size()) != nullptr) {
    if (std::string_view(entry.mnt_type) != "cgroup2") continue;
    mount_point_ = entry.mnt_dir;
    mount_.reset(open(entry.mnt_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    return;
  }
}

absl::StatusOr<uint64_t> CgroupTree::IdOf(const std::string& path) const {
  if (!mount_) {
    return absl::FailedPreconditionError(
        "no cgroup2 file system is mounted; mount one, or name the processes by pid");
  }
  const std::string relative =
      "./" + path.substr(path.starts_with(mount_point_) ? mount_point_.size() : 0);
  struct stat root {};
  struct stat group {};
  if (fstat(mount_.get(), &root) != 0 || fstatat(mount_.get(), relative.c_str(), &group, 0) != 0 ||
      !S_ISDIR(group.st_mode) || group.st_dev != root.st_dev) {
    return absl::NotFoundError(fmt::format(
        "no cgroup {} under {}; give a path as /proc/PID/cgroup shows it", path, mount_point_));
  }
  return group.st_ino;
}

std::string CgroupTree::PathOf(uint64_t id) const {
  constexpr int kKernfsHandle = 0xfe;  // FILEID_KERNFS: the handle is the id
  alignas(file_handle) std::array<char, sizeof(file_handle) + sizeof(id)> storage{};
  auto* handle = reinterpret_cast<file_handle*>(storage.data());
  handle->handle_bytes = sizeof(id);
  handle->handle_type = kKernfsHandle;
  std::memcpy(storage.data() + sizeof(file_handle), &id, sizeof(id));
  const UniqueFd group(open_by_handle_at(mount_.get(), handle, O_PATH | O_CLOEXEC));
  if (!group) return "";

  std::array<char, PATH_MAX> buffer;
  const ssize_t size =
      readlink(fmt::format("/proc/self/fd/{}", group.get()).c_str(), buffer.data(), buffer.size());
  std::string_view path(buffer.data(), std::max<ssize_t>(size, 0));
  if (!path.starts_with(mount_point_)) return "";
  path.remove_prefix(mount_point_.size());
  return path.empty() ? "/" : std::string(path);
}

std::string_view UnitOf(std::string_view cgroup) {
  std::string_view unit;
  for (const std::string_view name : Split(cgroup, '/')) {
    if (name.ends_with(".service") || name.ends_with(".scope")) unit = name;
  }
  return unit;
}

std::string_view ContainerOf(std::string_view cgroup) {
  constexpr size_t kDigits = 64;
  std::string_view container;
  for (std::string_view name : Split(cgroup, '/')) {
    name = name.substr(0, name.find('.'));
    name = name.substr(name.find_last_not_of("0123456789abcdef") + 1);
    if (name.size() == kDigits) container = name;
  }
  return container;
}

}  // namespace perfd
