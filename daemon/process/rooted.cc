#include "daemon/process/rooted.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <fmt/format.h>

namespace perfd {

UniqueFd OpenRoot(int32_t pid) {
  return UniqueFd(open(fmt::format("/proc/{}/root", pid).c_str(), O_PATH | O_CLOEXEC));
}

UniqueFd ReopenRegular(const UniqueFd& located) {
  struct stat status {};
  if (!located || fstat(located.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  // O_NONBLOCK: a lease on the file would otherwise hold up the open.
  return UniqueFd(open(fmt::format("/proc/self/fd/{}", located.get()).c_str(),
                       O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

UniqueFd LocateUnder(const UniqueFd& root, const std::string& path) {
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  return UniqueFd(syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof(how)));
}

UniqueFd OpenRegularUnder(const UniqueFd& root, const std::string& path) {
  return ReopenRegular(LocateUnder(root, path));
}

}  // namespace perfd
