#include "daemon/capture/system_calls.h"

#include <asm/unistd.h>

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace perfd {
namespace {

struct NumberedCall {
  int number;
  const char* name;
};
constexpr NumberedCall kNumberedCalls[] = {
#include "system_call_names.inc"
};

struct CallGroup {
  Reason reason;
  perfd_subject subject;
  std::string_view names;
};
constexpr CallGroup kCallGroups[] = {
    {Reason::kNone, PERFD_SUBJECT_FD,
     "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 sendfile splice tee "
     "vmsplice copy_file_range ioctl close"},
    {Reason::kDisk, PERFD_SUBJECT_FD,
     "fsync fdatasync sync_file_range syncfs fallocate ftruncate fstat fstatfs getdents getdents64 "
     "readahead fadvise64 fchmod fchown lseek"},
    {Reason::kDisk, PERFD_SUBJECT_PATH,
     "open creat stat lstat statfs access truncate rename mkdir rmdir link unlink readlink chmod "
     "chown chdir getxattr lgetxattr execve"},
    {Reason::kDisk, PERFD_SUBJECT_SECOND_PATH,
     "openat openat2 newfstatat statx faccessat faccessat2 renameat renameat2 mkdirat linkat "
     "unlinkat readlinkat fchmodat fchownat utimensat execveat"},
    {Reason::kDisk, PERFD_SUBJECT_NONE, "sync msync io_getevents io_pgetevents io_submit"},
    {Reason::kNetwork, PERFD_SUBJECT_FD,
     "connect accept accept4 sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg shutdown"},
    {Reason::kLock, PERFD_SUBJECT_FD, "flock fcntl"},
    {Reason::kLock, PERFD_SUBJECT_FUTEX, "futex"},
    {Reason::kLock, PERFD_SUBJECT_NONE, "futex_waitv semop semtimedop"},
    {Reason::kPipe, PERFD_SUBJECT_NONE, "msgsnd msgrcv mq_timedsend mq_timedreceive"},
    {Reason::kPoll, PERFD_SUBJECT_POLLFD, "poll ppoll"},
    {Reason::kPoll, PERFD_SUBJECT_MANY_FDS,
     "select pselect6 epoll_wait epoll_pwait epoll_pwait2 io_uring_enter"},
    {Reason::kSleep, PERFD_SUBJECT_NONE,
     "nanosleep clock_nanosleep pause rt_sigsuspend rt_sigtimedwait"},
    {Reason::kChild, PERFD_SUBJECT_NONE, "wait4 waitid vfork clone clone3"},
    {Reason::kMemory, PERFD_SUBJECT_NONE,
     "mmap munmap mremap mprotect madvise brk mlock mlock2 mlockall"},
};

std::vector<SystemCall> AllSystemCalls() {
  std::vector<SystemCall> calls(PERFD_SYSTEM_CALLS + 1);
  for (int number = 0; number < PERFD_SYSTEM_CALLS; ++number) {
    calls[number].name = std::to_string(number);  // newer than the build
  }
  for (const auto& [number, name] : kNumberedCalls) calls.at(number).name = name;
  for (const CallGroup& group : kCallGroups) {
    for (const std::string_view name : Split(group.names, ' ')) {
      const auto call = std::ranges::find(calls, name, &SystemCall::name);
      if (call != calls.end()) *call = {call->name, group.reason, group.subject};
    }
  }
  return calls;
}

}  // namespace

const SystemCall& SystemCallOf(int64_t number) {
  static const std::vector<SystemCall> kCalls = AllSystemCalls();
  return number >= 0 && number < PERFD_SYSTEM_CALLS ? kCalls[number] : kCalls.back();
}

}  // namespace perfd
