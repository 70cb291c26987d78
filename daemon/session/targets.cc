#include "daemon/session/targets.h"

#include <poll.h>
#include <sys/syscall.h>

#include <fmt/format.h>

#include "base/file.h"
#include "base/units.h"

namespace perfd {
namespace {

absl::Status ExplainMissing(int32_t pid, int error) {
  const std::string status = ReadFile(fmt::format("/proc/{}/status", pid)).value_or("");
  constexpr std::string_view kGroup = "\nTgid:\t";
  const size_t at = status.find(kGroup);
  const int32_t process = at == std::string::npos ? pid : std::atoi(&status[at + kGroup.size()]);
  if (process != pid) {
    return absl::NotFoundError(
        fmt::format("{0} is a thread of process {1}; record pid {1}, and report with --thread {0}",
                    pid, process));
  }
  if (error == EMFILE || error == ENFILE) return ErrnoError("cannot watch the target", error);
  return absl::NotFoundError(
      fmt::format("no process has pid {}; find the right one with `pgrep -a NAME`", pid));
}

}  // namespace

absl::StatusOr<Targets> Targets::Watch(const std::vector<int32_t>& pids) {
  Targets targets;
  for (const int32_t pid : pids) {
    UniqueFd fd(syscall(SYS_pidfd_open, pid, 0));
    if (!fd) return ExplainMissing(pid, errno);
    targets.living_.push_back(std::move(fd));
    targets.any_ = true;
  }
  return targets;
}

void Targets::Wait(int wake_fd, int64_t timeout_ns) {
  std::vector<pollfd> watched;
  watched.reserve(living_.size() + 1);
  for (const UniqueFd& fd : living_) watched.push_back({fd.get(), POLLIN});
  watched.push_back({wake_fd, POLLIN});
  timeout_ns = std::max<int64_t>(timeout_ns, 0);
  const timespec timeout{timeout_ns / kSecond, timeout_ns % kSecond};
  if (ppoll(watched.data(), watched.size(), &timeout, nullptr) <= 0) return;
  for (size_t i = 0; i < living_.size(); ++i) {
    if (watched[i].revents != 0) living_[i].reset();
  }
  std::erase_if(living_, [](const UniqueFd& fd) { return !fd; });
}

}  // namespace perfd
