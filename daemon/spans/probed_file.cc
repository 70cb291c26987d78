#include "daemon/spans/probed_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/core.h>

#include "daemon/object/object_file.h"
#include "daemon/process/rooted.h"

namespace perfd {
namespace {

std::string InodeOf(int fd) {
  struct statx status {};
  if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &status) != 0) return "";
  return fmt::format("{}:{}:{}", status.stx_dev_major, status.stx_dev_minor, status.stx_ino);
}

UniqueFd Duplicate(const UniqueFd& fd) { return UniqueFd(fcntl(fd.get(), F_DUPFD_CLOEXEC, 0)); }

Subject FileOfProcess(int32_t pid, const std::string& path) {
  return {fmt::format("probing {} {}", pid, path), path};
}

bool HasContentsOf(ObjectStore& objects, const UniqueFd& fd, const Code& code) {
  if (!fd) return false;
  if (InodeOf(fd.get()) == InodeOf(code.file->fd())) return true;
  const FileIdentity identity{.build_id = code.file->build_id()};
  return !identity.build_id.empty() && objects.Add(identity, Duplicate(fd), code.path, -1);
}

}  // namespace

ProbedFile OpenExpected(Background& background, int32_t pid, const std::string& path) {
  const auto work = [pid, path](ObjectStore& objects) {
    const UniqueFd root = OpenRoot(pid);
    ProbedFile probed{.inode = OpenRegularUnder(root, path)};
    if (probed.inode) probed.file = objects.Add({}, Duplicate(probed.inode), path, root.get());
    return probed;
  };
  return background.Await(FileOfProcess(pid, path), Lane::kOpening, work).value_or(ProbedFile());
}

UniqueFd OpenMapped(Background& background, int32_t pid, const Mapping& mapping) {
  const auto work = [pid, mapping](ObjectStore& objects) {
    const Code& code = *mapping.code;
    const std::string link =
        fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, mapping.start, mapping.end);
    UniqueFd mapped = ReopenRegular(UniqueFd(open(link.c_str(), O_PATH | O_CLOEXEC)));
    if (HasContentsOf(objects, mapped, code)) return mapped;
    UniqueFd named = OpenRegularUnder(OpenRoot(pid), code.path);
    return HasContentsOf(objects, named, code) ? std::move(named) : UniqueFd();
  };
  return background.Await(FileOfProcess(pid, mapping.code->path), Lane::kOpening, work)
      .value_or(UniqueFd());
}

std::string ContentsKey(const ObjectFile& file) {
  return file.build_id().empty() ? InodeOf(file.fd()) : file.build_id();
}

}  // namespace perfd
