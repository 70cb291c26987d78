#include "daemon/process/mapped_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/format.h>

#include "base/units.h"
#include "daemon/process/rooted.h"
#include "object/client/debug_files.h"

namespace perfd {
namespace {

// The device is not compared: overlayfs and btrfs report one for a mapping and another for the
// file.
bool HasInode(const UniqueFd& fd, const FileIdentity& identity) {
  struct stat status {};
  return fd && fstat(fd.get(), &status) == 0 && status.st_ino == identity.inode;
}

// A file that replaces another often gets its inode's number. A time in the future proves nothing.
bool WasWrittenSince(const UniqueFd& fd, int64_t monotonic_ns) {
  struct statx status {};
  if (monotonic_ns == 0 ||
      statx(fd.get(), "", AT_EMPTY_PATH, STATX_MTIME | STATX_BTIME, &status) != 0) {
    return false;
  }
  const int64_t now_ns = ClockNs(CLOCK_REALTIME);
  const int64_t since_ns = now_ns - (MonotonicNs() - monotonic_ns);
  const auto is_since = [&](const statx_timestamp& time) {
    const auto time_ns = static_cast<__int128>(time.tv_sec) * kSecond + time.tv_nsec;
    return since_ns < time_ns && time_ns <= now_ns;
  };
  return is_since(status.stx_mtime) || is_since(status.stx_btime);
}

}  // namespace

MappedFile OpenMappedFile(ObjectStore& objects, const FileLead& lead) {
  const MappedRange& range = lead.range;
  if (range.is_vdso()) return {objects.Vdso()};
  if (auto file = objects.Find(range.identity)) return {file};

  const std::string path(range.file_path());
  // The process may have mapped something else there by now, so this is checked like any other.
  const std::string link =
      fmt::format("/proc/{}/map_files/{:x}-{:x}", lead.tid, range.start, range.end);
  UniqueFd fd = ReopenRegular(UniqueFd(open(link.c_str(), O_PATH | O_CLOEXEC)));
  for (const int32_t pid : {lead.tid, lead.relative_pid, getpid()}) {
    const UniqueFd root = OpenRoot(pid);
    const bool mapped_now = HasInode(fd, range.identity);
    if (!mapped_now) fd = OpenRegularUnder(root, path);
    if (!HasInode(fd, range.identity)) continue;
    if (!mapped_now && WasWrittenSince(fd, lead.mapped_ns)) break;
    if (!StartsAsElf(fd.get())) return {.generated = true};
    return {objects.Add(range.identity, std::move(fd), path, root.get())};
  }
  return {.generated = path.starts_with("/memfd:")};
}

}  // namespace perfd
