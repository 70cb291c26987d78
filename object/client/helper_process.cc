#include "object/client/helper_process.h"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

namespace perfd {
namespace {

constexpr int kElapsedPerCpuSecond = 5;
constexpr size_t kMaxErrorBytes = 400;

int64_t TimevalNs(const timeval& time) {
  return time.tv_sec * kSecond + time.tv_usec * kMicrosecond;
}

}  // namespace

// In a process group of its own, so that Ctrl-C leaves it to name the last batch.
absl::StatusOr<pid_t> SpawnHelper(const std::string& program, int socket) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, kHelperSocketFd);
  for (int fd = 0; fd < kHelperSocketFd; ++fd) {
    posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, kHelperSocketFd + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const sigset_t none_blocked{};
  posix_spawnattr_setsigmask(&attributes, &none_blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  char* const arguments[] = {const_cast<char*>(program.c_str()), nullptr};
  char* const environment[] = {nullptr};
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, program.c_str(), &actions, &attributes, arguments, environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return ErrnoError("cannot run " + program, error);
  return pid;
}

absl::StatusOr<std::string> FindHelperProgram() {
  std::string self(4096, '\0');
  const ssize_t size = readlink("/proc/self/exe", self.data(), self.size());
  if (size < 0) return ErrnoError("cannot read /proc/self/exe");
  const std::string directory = self.substr(0, self.rfind('/', size));
  for (const char* relative : {"/", "/" PERFD_LIBEXEC_FROM_BIN "/perfd/"}) {
    std::string path = directory + relative + "perfd-object";
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return absl::NotFoundError(fmt::format(
      "cannot find perfd-object in {0} or {0}/" PERFD_LIBEXEC_FROM_BIN "/perfd; reinstall perfd",
      directory));
}

absl::Status HelperProcess::Start() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return ErrnoError("cannot make a socket");
  }
  UniqueFd ours(ends[0]);
  const UniqueFd theirs(ends[1]);
  PERFD_ASSIGN(pid_, spawn_(program_, theirs.get()));
  socket_ = std::move(ours);
  return absl::OkStatus();
}

int HelperProcess::Stop() {
  const pid_t pid = pid_.exchange(0);
  if (pid == 0) return 0;
  // Without CAP_KILL we cannot signal a helper that has changed its user. It then ends by itself,
  // at the closed socket or at its CPU limit.
  kill(pid, SIGKILL);
  socket_.reset();
  int status = 0;
  rusage usage{};
  TEMP_FAILURE_RETRY(wait4(pid, &status, 0, &usage));
  dead_cpu_ns_ += TimevalNs(usage.ru_utime) + TimevalNs(usage.ru_stime);
  return status;
}

absl::StatusOr<Packet> HelperProcess::Converse(const HelperFile& file, std::string_view envelope) {
  int64_t deadline_ns = MonotonicNs() + cpu_limit_s_ * kElapsedPerCpuSecond * kSecond;
  PERFD_TRY(SendPacket(socket_.get(), PacketType::kRequest, envelope, file.fd, deadline_ns));
  while (true) {
    PERFD_ASSIGN(Packet packet, ReceivePacket(socket_.get(), deadline_ns));
    if (packet.type != PacketType::kQuery) return packet;
    PERFD_ASSIGN(const FileQuery query, wire::Decode<FileQuery>(packet.body));
    const int64_t asked_ns = MonotonicNs();
    const UniqueFd found = file.find ? file.find(query) : UniqueFd();
    if (found) deadline_ns += MonotonicNs() - asked_ns;  // a download is not the helper's time
    if (MonotonicNs() > deadline_ns) return absl::DeadlineExceededError("no answer in time");
    PERFD_TRY(SendPacket(socket_.get(), PacketType::kFile, {}, found.get(), deadline_ns));
  }
}

absl::StatusOr<std::string> HelperProcess::Exchange(const HelperFile& file, RequestKind kind,
                                                    std::string request) {
  const std::string envelope =
      wire::Encode(Envelope{file.key, cpu_limit_s_, kind, std::move(request)});
  const std::lock_guard lock(mutex_);
  while (true) {
    const bool fresh = pid_ == 0;
    if (const absl::Status started = fresh ? Start() : absl::OkStatus(); !started.ok()) {
      return Error(absl::StatusCode::kUnavailable, Message(started));
    }
    absl::StatusOr<Packet> answer = Converse(file, envelope);
    if (answer.ok() && answer->type == PacketType::kReply) return std::move(answer->body);
    if (answer.ok()) return absl::DataLossError(Printable(answer->body.substr(0, kMaxErrorBytes)));

    ++failures_;
    const int status = Stop();
    if (absl::IsDeadlineExceeded(answer.status())) {
      return absl::DeadlineExceededError("reading it took too long");
    }
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF) {
      return absl::ResourceExhaustedError(
          fmt::format("reading it takes more than the limit of {} s of CPU time", cpu_limit_s_));
    }
    // A used helper may have died of another file, or of the memory that others held.
    if (fresh) return absl::DataLossError("it is corrupt, or too large for the helper's memory");
  }
}

void HelperProcess::Trim() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || pid_ == 0) return;
  if (!SendPacket(socket_.get(), PacketType::kTrim, {}, -1, MonotonicNs()).ok()) Stop();
}

int64_t HelperProcess::cpu_ns() const {
  const pid_t pid = pid_;
  clockid_t clock = 0;
  return dead_cpu_ns_ + (pid != 0 && clock_getcpuclockid(pid, &clock) == 0 ? ClockNs(clock) : 0);
}

HelperProcess::Usage HelperProcess::usage() const {
  Usage usage{.cpu_ns = cpu_ns(), .failures = failures_};
  const pid_t pid = pid_;
  if (pid == 0) return usage;
  const std::string statm = ReadFile(fmt::format("/proc/{}/statm", pid)).value_or("");
  if (const size_t space = statm.find(' '); space != std::string::npos) {
    usage.rss_bytes = std::atoll(statm.c_str() + space) * getpagesize();
  }
  return usage;
}

}  // namespace perfd
