#include "cli/client/daemon.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <climits>

#include <fmt/format.h>

#include "base/units.h"
#include "base/version.h"
#include "cli/client/held_command.h"
#include "proto/control.pb.h"

namespace perfd {
namespace {

// Longer than the daemon ever takes to start a capture or to answer a query.
constexpr int64_t kAnswerTimeoutNs = kMinute;
constexpr int kExitTimeoutMs = 2000;

// The two programs are built, and installed, side by side.
absl::StatusOr<std::string> DaemonProgram() {
  std::array<char, PATH_MAX> buffer;
  const ssize_t size = readlink("/proc/self/exe", buffer.data(), buffer.size());
  if (size < 0) return WithRemedy(ErrnoError("cannot read /proc/self/exe"), "mount /proc");
  const std::string self(buffer.data(), size);
  return self.substr(0, self.rfind('/')) + "/perfd";
}

// The kernel picks an abstract name, so that even kill -9 leaves no file behind.
absl::StatusOr<UniqueFd> ListenAnywhere(SocketAddress& bound) {
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  auto* address = reinterpret_cast<sockaddr*>(&bound.address);
  if (!fd || bind(fd.get(), address, sizeof(sa_family_t)) != 0 ||
      listen(fd.get(), SOMAXCONN) != 0 || getsockname(fd.get(), address, &bound.size_bytes) != 0) {
    return ErrnoError("cannot make a socket for a private daemon");
  }
  return fd;
}

absl::StatusOr<pid_t> SpawnDaemon(const std::vector<std::string>& arguments, int lifeline,
                                  int listener) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, lifeline, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, listener, kPrivateListenerFd);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, kPrivateListenerFd + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);  // with an empty signal mask
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  pid_t pid = -1;
  const int error = posix_spawn(&pid, arguments[0].c_str(), &files, &attributes,
                                ArgumentVector(arguments).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return pid;
  return WithRemedy(ErrnoError("cannot start " + arguments[0], error),
                    "install perfd beside perfd-ctl");
}

absl::Status Foreign() {
  return absl::FailedPreconditionError(
      "the daemon's answer is not in this version's protocol; restart perfd, or use --standalone");
}

}  // namespace

absl::StatusOr<bool> Call::Next(pb::Response& response) const {
  const absl::StatusOr<std::string> message = channel_.Receive(kMaxResponseBytes, kAnswerTimeoutNs);
  if (absl::IsDataLoss(message.status())) return Foreign();
  if (!message.ok()) {
    return WithRemedy(WithContext(message.status(), "lost the daemon"),
                      "see its log (journalctl -u perfd), and try again");
  }
  if (!response.ParseFromString(*message)) return Foreign();
  if (!response.has_end()) return true;
  PERFD_TRY(Error(static_cast<absl::StatusCode>(response.end().code()), response.end().message()));
  return false;
}

void Call::Stop() const { shutdown(fd(), SHUT_WR); }

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::Reach(const Options& options) {
  std::unique_ptr<Daemon> daemon(new Daemon);
  if (!options.standalone && !options.socket.empty() && !options.debug_dirs.empty()) {
    return absl::InvalidArgumentError(
        "a running daemon has its own --debug-dir; give it to perfd, or add --standalone");
  }
  if (options.standalone && !options.private_allowed) {
    return absl::InvalidArgumentError("a private daemon has no history; leave out --standalone");
  }
  if (!options.standalone && options.debug_dirs.empty()) {
    daemon->name_ = options.socket.empty() ? kDefaultSocket : options.socket;
    PERFD_ASSIGN(daemon->address_, SocketAddress::OfPath(daemon->name_));
    const absl::Status probe = Channel::Connect(daemon->address_).status();
    if (probe.ok()) return daemon;
    if (absl::IsPermissionDenied(probe) || !options.socket.empty() || !options.private_allowed) {
      return daemon->Unreachable(probe);
    }
  }
  PERFD_TRY(daemon->StartPrivate(options.debug_dirs));
  return daemon;
}

// A daemon that has a file open on a hung mount cannot end until the mount is back.
Daemon::~Daemon() {
  lifeline_.reset();
  if (!is_private()) return;
  const UniqueFd process(static_cast<int>(syscall(SYS_pidfd_open, child_, 0)));
  pollfd exited{process.get(), POLLIN};
  TEMP_FAILURE_RETRY(poll(&exited, 1, kExitTimeoutMs));
  waitpid(child_, nullptr, WNOHANG);
}

absl::Status Daemon::StartPrivate(const std::vector<std::string>& debug_dirs) {
  name_ = "the private daemon's socket";
  address_ = {};
  PERFD_ASSIGN(const std::string program, DaemonProgram());
  PERFD_ASSIGN(const UniqueFd listener, ListenAnywhere(address_));
  PERFD_ASSIGN(SocketPair lifeline, SocketPair::Make());
  std::vector<std::string> arguments = {program, "--private"};
  for (const std::string& directory : debug_dirs) arguments.push_back("--debug-dir=" + directory);
  PERFD_ASSIGN(child_, SpawnDaemon(arguments, lifeline.theirs.get(), listener.get()));
  lifeline_ = std::move(lifeline.ours);
  return absl::OkStatus();
}

absl::Status Daemon::Unreachable(const absl::Status& cause) const {
  return WithRemedy(WithContext(cause, name_),
                    absl::IsPermissionDenied(cause)
                        ? "run with sudo, or join the group perfd (sudo adduser $USER perfd) and "
                          "log in again"
                        : "start the daemon (sudo systemctl start perfd), or check --socket");
}

absl::StatusOr<Call> Daemon::Send(pb::Request request) const {
  request.set_version(std::string(Version()));
  request.set_pid_namespace(PidNamespace());
  const std::string message = request.SerializeAsString();
  if (message.size() > kMaxRequestBytes) {
    return absl::InvalidArgumentError(fmt::format(
        "the request is larger than {}; give fewer pids or labels", FormatSize(kMaxRequestBytes)));
  }
  absl::StatusOr<Channel> channel = Channel::Connect(address_);
  if (!channel.ok()) return Unreachable(channel.status());
  // A daemon that refuses us may hang up first. Its reason is waiting to be read.
  channel->Send(message, kAnswerTimeoutNs).IgnoreError();
  return Call(*std::move(channel));
}

absl::Status Daemon::Ask(pb::Request request,
                         const std::function<absl::Status(pb::Response&)>& visit) const {
  PERFD_ASSIGN(const Call call, Send(std::move(request)));
  for (pb::Response response;;) {
    PERFD_ASSIGN(const bool more, call.Next(response));
    if (!more) return absl::OkStatus();
    PERFD_TRY(visit(response));
  }
}

}  // namespace perfd
