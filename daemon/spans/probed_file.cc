#include "daemon/spans/probed_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/format.h>

#include "daemon/object/object_file.h"
#include "daemon/process/rooted.h"

namespace perfd {

std::shared_ptr<ObjectFile> OpenExpected(Background& background, int32_t pid,
                                         const std::string& path) {
  const auto work = [pid, path](ObjectStore& objects) {
    const UniqueFd root = OpenRoot(pid);
    UniqueFd fd = OpenRegularUnder(root, path);
    return fd ? objects.Add({}, std::move(fd), path, root.get()) : nullptr;
  };
  return background.Await({fmt::format("probing {} {}", pid, path), path}, Lane::kOpening, work)
      .value_or(nullptr);
}

std::string InodeKey(const ObjectFile& file) {
  struct statx status {};
  statx(file.fd(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &status);
  return fmt::format("{}:{}:{}", status.stx_dev_major, status.stx_dev_minor, status.stx_ino);
}

}  // namespace perfd
