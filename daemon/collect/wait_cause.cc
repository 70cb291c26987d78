#include "daemon/collect/wait_cause.h"

#include <arpa/inet.h>
#include <linux/magic.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>

#include <fmt/format.h>

#include "base/text.h"
#include "bpf/futex.h"
#include "daemon/capture/system_calls.h"

namespace perfd {
namespace {

std::string_view UpToNul(std::string_view text) { return text.substr(0, text.find('\0')); }

std::string SocketName(const perfd_target& target, std::string_view text) {
  if (target.family == AF_UNIX) {
    if (text.empty()) return fmt::format("unix:[{}]", target.inode);
    if (text.front() == '\0') return fmt::format("unix:@{}", UpToNul(text.substr(1)));
    return fmt::format("unix:{}", UpToNul(text));
  }
  std::array<char, INET6_ADDRSTRLEN> host;
  if (inet_ntop(target.family, target.address, host.data(), host.size()) == nullptr) {
    return fmt::format("socket:[{}]", target.inode);
  }
  const bool six = target.family == AF_INET6;
  return fmt::format("{}{}{}{}:{}", target.listening != 0 ? "listening on " : "", six ? "[" : "",
                     host.data(), six ? "]" : "", target.port);
}

// So that a file has one name, however the program spelt it.
std::string WithoutDots(std::string_view path) {
  return std::filesystem::path(path).lexically_normal();
}

std::string FileName(const perfd_target& target, std::string_view text) {
  if (target.file_system_magic == PIPEFS_MAGIC) return fmt::format("pipe:[{}]", target.inode);
  if (target.file_system_magic == ANON_INODE_FS_MAGIC) return std::string(UpToNul(text));
  std::string path;
  for (const std::string_view name : Split(text, '\0')) path.insert(0, name).insert(0, "/");
  path = WithoutDots(path);
  if (target.kind == PERFD_TARGET_DEEP_FILE) return "..." + path;
  return path.empty() ? "/" : path;
}

std::string TargetName(const perfd_target& target, std::string_view text) {
  switch (target.kind) {
    case PERFD_TARGET_NONE:
      return "";
    case PERFD_TARGET_PATH:
      return WithoutDots(UpToNul(text));
    case PERFD_TARGET_SOCKET:
      return SocketName(target, text);
    default:
      return FileName(target, text);
  }
}

// For a call such as read, whose reason is that of its descriptor.
Reason ReasonOfTarget(const perfd_target& target, std::string_view name) {
  if (target.file_system_magic == ANON_INODE_FS_MAGIC) {
    return name == "[timerfd]" ? Reason::kSleep : Reason::kPoll;
  }
  switch (target.mode & S_IFMT) {
    case S_IFSOCK:
      return Reason::kNetwork;
    case S_IFIFO:
      return Reason::kPipe;
    case S_IFREG:
    case S_IFDIR:
    case S_IFBLK:
      return Reason::kDisk;
    default:
      return Reason::kNone;
  }
}

// For kernel threads, and for calls that say nothing themselves, such as restart_syscall.
Reason ReasonOfTraits(uint32_t traits) {
  constexpr std::pair<uint32_t, Reason> kInOrder[] = {{kFileSystemWait, Reason::kDisk},
                                                      {kFutexWait | kKernelLock, Reason::kLock},
                                                      {kPolling, Reason::kPoll},
                                                      {kTimedSleep, Reason::kSleep}};
  for (const auto& [any_of, reason] : kInOrder) {
    if ((traits & any_of) != 0) return reason;
  }
  return Reason::kOther;
}

WaitsFor WaitsForOfFutex(const perfd_stack& record) {
  const perfd_futex futex = perfd_futex_of(record.registers);
  if (futex == PERFD_FUTEX_PARKED) return WaitsFor::kQueue;
  return futex == PERFD_FUTEX_JOIN ? WaitsFor::kJoin : WaitsFor::kLock;
}

// A server waits for requests on the sockets that it accepted, and for replies on those it opened.
WaitKind KindOfSocketWait(const perfd_target& target, std::string_view text) {
  const bool connects = target.family == AF_INET || target.family == AF_INET6 ||
                        (target.family == AF_UNIX && !text.empty());
  if (target.kind != PERFD_TARGET_SOCKET || !connects) return WaitKind::kUnknown;
  if (target.accepted != 0 || target.listening != 0) return WaitKind::kForWork;
  return WaitKind::kHeldUp;
}

}  // namespace

WaitCause CauseOfWait(const perfd_stack& record, std::string_view text, uint32_t traits,
                      std::string_view global_lock) {
  if ((record.header.flags & PERFD_IO_WAIT) != 0) traits |= kFileSystemWait;
  if ((traits & kStopping) != 0) return {Reason::kStopped};
  if ((traits & kReclaim) != 0) return {Reason::kMemory, "reclaim"};
  if ((traits & kPageFault) != 0) return {Reason::kMemory, "page fault"};

  if (!global_lock.empty()) return {Reason::kLock, std::string(global_lock), WaitsFor::kLock};

  const SystemCall& call = SystemCallOf(record.system_call);
  if (call.name == "futex" || (call.name == "restart_syscall" && (traits & kFutexWait) != 0)) {
    return {Reason::kLock, fmt::format("{:#x}", record.registers[PERFD_FIRST_ARGUMENT]),
            WaitsForOfFutex(record)};
  }
  WaitCause cause{call.reason, TargetName(record.target, text)};
  cause.kind = KindOfSocketWait(record.target, text);
  if ((traits & kPipeWait) != 0) cause.reason = Reason::kPipe;  // as when opening a named pipe
  if (cause.reason == Reason::kNone) cause.reason = ReasonOfTarget(record.target, cause.detail);
  if (cause.reason == Reason::kNone) cause.reason = ReasonOfTraits(traits);
  return cause;
}

WaitCause CauseOfWait(const perfd_descriptor& descriptor, bool writes) {
  const perfd_target& target = descriptor.target;
  const std::string_view text =
      std::string_view(descriptor.text, sizeof(descriptor.text)).substr(0, descriptor.text_bytes);
  WaitCause cause{ReasonOfTarget(target, "")};
  if (cause.reason == Reason::kNetwork) cause.detail = SocketName(target, text);
  if (target.file_system_magic == PIPEFS_MAGIC) cause.detail = FileName(target, text);
  if (cause.reason == Reason::kNone) cause.reason = Reason::kPoll;
  cause.kind = writes ? WaitKind::kHeldUp : KindOfSocketWait(target, text);
  if (cause.kind == WaitKind::kUnknown) cause.kind = WaitKind::kForWork;
  return cause;
}

WakerKind KindOfWaker(const KernelStack& stack, bool in_scope) {
  // One interrupt can come during another, whose work then has nothing to do with the wake-up.
  uint32_t traits = stack.traits & kInterruptEntry;
  for (const KernelFunction* function : stack.functions) {
    traits |= function->traits;
    if ((function->traits & (kInterruptEntry | kSoftInterrupt)) != 0) break;
  }
  const auto has = [traits](uint32_t any_of) { return (traits & any_of) != 0; };
  // A packet sent over loopback is delivered before its sender's system call returns.
  const bool interrupt = has(kInterruptEntry) || (has(kSoftInterrupt) && !has(kLoopback));
  if (in_scope && !interrupt) return WakerKind::kThread;
  if (has(kIoCompletion)) return WakerKind::kDisk;
  if (has(kPacketArrival)) return WakerKind::kNetwork;
  if (has(kTimerExpiry)) return WakerKind::kTimer;
  return interrupt ? WakerKind::kInterrupt : WakerKind::kOutOfScope;
}

}  // namespace perfd
