#include "object/helper/sandbox.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include <csignal>

#include "base/owner.h"

namespace perfd {
namespace {

constexpr uid_t kNobody = 65534;

#ifdef PERFD_SANITIZED
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

constexpr int kAllowedCalls[] = {
    SYS_recvmsg, SYS_sendmsg, SYS_ppoll,   SYS_pread64,   SYS_fstat,         SYS_close,     SYS_brk,
    SYS_munmap,  SYS_mremap,  SYS_madvise, SYS_setitimer, SYS_clock_gettime, SYS_exit_group};

void SetUpSignals() {
  // A service manager signals the whole group, but the daemon needs us for its last batch. We end
  // when it closes the socket.
  std::signal(SIGTERM, SIG_IGN);
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGHUP, SIG_IGN);
  std::signal(SIGPROF, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

absl::Status DropPrivileges() {
  // These need CAP_SETGID and CAP_SETUID. Without them, the filter keeps our user's files closed.
  if (geteuid() == 0 && setgroups(0, nullptr) == 0 && setresgid(kNobody, kNobody, kNobody) == 0) {
    std::ignore = setresuid(kNobody, kNobody, kNobody);
  }
  // This empties the ambient set too.
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
  if (syscall(SYS_capset, &header, none) != 0) return ErrnoError("cannot drop capabilities");
  if (prctl(PR_SET_DUMPABLE, 0) != 0) return ErrnoError("cannot forbid tracing");
  return absl::OkStatus();
}

absl::Status LimitMemory() {
  rlimit limit{};
  getrlimit(RLIMIT_DATA, &limit);
  limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(limit.rlim_max, kHelperMemoryBytes);
  // A sanitizer maps terabytes of shadow memory.
  if (!kSanitized && setrlimit(RLIMIT_DATA, &limit) != 0) return ErrnoError("cannot limit memory");
  return absl::OkStatus();
}

// libseccomp refuses the calls of any architecture but the build's. Loading the filter also sets
// no_new_privs.
absl::Status FilterSystemCalls() {
  const Owned<void, seccomp_release> filter(seccomp_init(SCMP_ACT_ERRNO(EPERM)));
  int error = filter ? 0 : -ENOMEM;
  const auto allow = [&](int call, auto... conditions) {
    if (error == 0)
      error = seccomp_rule_add(filter.get(), SCMP_ACT_ALLOW, call, sizeof...(conditions),
                               conditions...);
  };
  for (const int call : kAllowedCalls) allow(call);
  if (kSanitized) {  // UBSan tests whether it can read an object by writing it to a pipe
    for (const int call : {SCMP_SYS(pipe), SYS_pipe2, SYS_write}) allow(call);
  }
  // Shared memory would escape RLIMIT_DATA.
  allow(SYS_mmap, scmp_arg_cmp{2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0},
        scmp_arg_cmp{3, SCMP_CMP_MASKED_EQ, MAP_SHARED, 0});
  allow(SYS_newfstatat, scmp_arg_cmp{3, SCMP_CMP_EQ, AT_EMPTY_PATH});  // glibc's fstat
  allow(SYS_fcntl, scmp_arg_cmp{1, SCMP_CMP_EQ, F_GETFD});  // libelf's check of a descriptor
  // The first pthread_once wakes its waiters, and glibc aborts if that is refused.
  allow(SYS_futex, scmp_arg_cmp{1, SCMP_CMP_EQ, FUTEX_WAKE_PRIVATE});
  if (error == 0) error = seccomp_load(filter.get());
  return error == 0 ? absl::OkStatus() : ErrnoError("cannot filter system calls", -error);
}

}  // namespace

absl::Status EnterSandbox() {
  SetUpSignals();
  PERFD_TRY(LimitMemory());
  PERFD_TRY(DropPrivileges());
  return FilterSystemCalls();
}

void LimitCpuTime(uint32_t seconds) {
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace perfd
