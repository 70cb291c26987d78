#include "daemon/object/spawner.h"

#include <linux/close_range.h>
#include <sys/syscall.h>

#include <csignal>
#include <optional>

#include "object/client/helper_process.h"

namespace perfd {
namespace {

// These two make bare system calls, since a sanitizer takes all threads to share one table.
bool LeaveSharedTable() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);  // handlers write to the shared table's descriptors
  return syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0;
}

// Nothing if the socket cannot be copied from the shared table.
std::optional<absl::StatusOr<pid_t>> SpawnWithCopy(const std::string& program, int socket) {
  const int64_t process = syscall(SYS_pidfd_open, getpid(), 0);
  const int copy = static_cast<int>(syscall(SYS_pidfd_getfd, process, socket, 0));
  syscall(SYS_close, process);
  if (copy < 0) return std::nullopt;
  absl::StatusOr<pid_t> pid = SpawnHelper(program, copy);
  syscall(SYS_close, copy);
  return pid;
}

}  // namespace

template <class Work>
auto Spawner::OnThread(Work work) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  {
    const std::lock_guard lock(mutex_);
    tasks_.emplace_back(std::move(task));
  }
  changed_.notify_one();
  return result.get();
}

Spawner::Spawner() : thread_(&Spawner::Run, this), has_own_table_(OnThread(LeaveSharedTable)) {}

Spawner::~Spawner() {
  {
    const std::lock_guard lock(mutex_);
    tasks_.emplace_back();
  }
  changed_.notify_one();
  thread_.join();
}

void Spawner::Run() {
  pthread_setname_np(pthread_self(), "spawn");
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !tasks_.empty(); });
    std::packaged_task<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    if (!task.valid()) return;
    task();
  }
}

absl::StatusOr<pid_t> Spawner::Spawn(const std::string& program, int socket) {
  if (has_own_table_) {
    if (auto pid = OnThread([&] { return SpawnWithCopy(program, socket); })) return *std::move(pid);
  }
  return SpawnHelper(program, socket);
}

}  // namespace perfd
