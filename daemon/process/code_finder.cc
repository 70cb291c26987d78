#include "daemon/process/code_finder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/core.h>

#include "base/units.h"
#include "daemon/process/rooted.h"

namespace perfd {
namespace {

constexpr std::string_view kDeleted = " (deleted)";

bool IsAnonymous(std::string_view path) {
  return !path.starts_with('/') || path == "//anon" || path == "/dev/zero" ||
         path == "/anon_hugepage";
}

// A build id is checked by the store. The device is not compared: overlayfs and btrfs report one
// for a mapping and another for the file.
bool MayBeTheFile(const UniqueFd& fd, const FileIdentity& identity) {
  struct stat status {};
  return fd && (!identity.build_id.empty() ||
                (fstat(fd.get(), &status) == 0 && status.st_ino == identity.inode));
}

}  // namespace

std::shared_ptr<Code> CodeFinder::Find(const MappedRange& range, int32_t tid,
                                       int32_t relative_pid) {
  std::string path = range.path;
  if (path.ends_with(kDeleted)) path.resize(path.size() - kDeleted.size());
  const bool vdso = path == "[vdso]";
  const bool anonymous = !vdso && IsAnonymous(path);
  if (anonymous) path = "[jit]";

  Entry& entry = known_[{vdso || anonymous ? FileIdentity{} : range.identity, path}];
  entry.used_ns = MonotonicNs();
  if (entry.code != nullptr && (anonymous || entry.code->file != nullptr)) return entry.code;

  std::shared_ptr<ObjectFile> file = vdso        ? objects_.Vdso()
                                     : anonymous ? nullptr
                                                 : OpenFile(range, path, tid, relative_pid);
  if (entry.code == nullptr || file != nullptr) {
    entry.code = std::make_shared<Code>(
        Code{path, range.identity.build_id, std::move(file), anonymous, ++last_serial_});
  }
  return entry.code;
}

std::shared_ptr<ObjectFile> CodeFinder::OpenFile(const MappedRange& range, const std::string& path,
                                                 int32_t tid, int32_t relative_pid) {
  if (auto file = objects_.Find(range.identity)) return file;

  // The process may have mapped something else there by now, so this is checked like any other.
  const std::string link = fmt::format("/proc/{}/map_files/{:x}-{:x}", tid, range.start, range.end);
  UniqueFd mapped = ReopenRegular(UniqueFd(open(link.c_str(), O_PATH | O_CLOEXEC)));
  for (const int32_t pid : {tid, relative_pid, getpid()}) {
    const UniqueFd root = OpenRoot(pid);
    const auto adopt = [&](UniqueFd fd) -> std::shared_ptr<ObjectFile> {
      if (!MayBeTheFile(fd, range.identity)) return nullptr;
      return objects_.Add(range.identity, std::move(fd), path, root.get());
    };
    if (auto file = adopt(std::exchange(mapped, {}))) return file;
    if (auto file = adopt(OpenRegularUnder(root, path))) return file;
  }
  return nullptr;
}

void CodeFinder::Forget(int64_t before_ns) {
  std::erase_if(known_, [&](const auto& item) {
    return item.second.used_ns < before_ns && item.second.code.use_count() == 1;
  });
}

}  // namespace perfd
