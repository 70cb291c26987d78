#include "daemon/server/listener.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "daemon/server/log.h"
#include "proto/channel.h"

namespace perfd {
namespace {

absl::Status RemoveStaleSocket(const std::string& path, const SocketAddress& address) {
  struct stat existing {};
  if (lstat(path.c_str(), &existing) != 0) return absl::OkStatus();
  if (!S_ISSOCK(existing.st_mode)) {
    return absl::AlreadyExistsError(path + " exists and is not a socket; choose another --socket");
  }
  if (Channel::Connect(address).ok()) {
    return absl::AlreadyExistsError("a daemon is already listening on " + path +
                                    "; stop it, or choose another --socket");
  }
  unlink(path.c_str());
  return absl::OkStatus();
}

std::vector<gid_t> PeerGroups(int connection) {
  socklen_t size = 0;
  getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);
  std::vector<gid_t> groups(size / sizeof(gid_t));
  if (getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) return {};
  return groups;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Bind(const std::string& path,
                                                         const std::string& group,
                                                         bool own_processes) {
  PERFD_ASSIGN(const SocketAddress address, SocketAddress::OfPath(path));
  PERFD_TRY(RemoveStaleSocket(path, address));
  if (const size_t slash = path.rfind('/'); slash != std::string::npos) {
    mkdir(path.substr(0, slash).c_str(), 0755);
  }
  std::unique_ptr<Listener> listener(new Listener);
  listener->group_name_ = group;
  listener->own_processes_ = own_processes;
  listener->fd_.reset(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (bind(listener->fd(), reinterpret_cast<const sockaddr*>(&address.address),
           address.size_bytes) != 0) {
    return WithRemedy(ErrnoError("cannot listen on " + path),
                      "run as root, or choose another --socket");
  }
  listener->path_ = path;
  // Nobody can connect before listen, so there is no moment with the wrong mode.
  if (const struct group* entry = getgrnam(group.c_str())) {
    if (chown(path.c_str(), -1, entry->gr_gid) == 0) listener->group_ = entry->gr_gid;
  }
  if (!listener->group_.has_value()) {
    LogInfo(fmt::format("no usable group '{}', so only root and this user may see every process",
                        group));
  }
  const mode_t mode = own_processes ? 0666 : listener->group_.has_value() ? 0660 : 0600;
  if (chmod(path.c_str(), mode) != 0 || listen(listener->fd(), SOMAXCONN) != 0) {
    return ErrnoError("cannot listen on " + path);
  }
  return listener;
}

absl::StatusOr<std::unique_ptr<Listener>> Listener::Inherit() {
  int listening = 0;
  socklen_t size = sizeof(listening);
  getsockopt(kPrivateListenerFd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size);
  if (listening == 0) {
    return absl::InvalidArgumentError("--private is for perfd-ctl; use `perfd-ctl --standalone`");
  }
  std::unique_ptr<Listener> listener(new Listener);
  listener->fd_.reset(kPrivateListenerFd);
  fcntl(listener->fd(), F_SETFD, FD_CLOEXEC);
  fcntl(listener->fd(), F_SETFL, O_NONBLOCK);
  return listener;
}

Listener::~Listener() {
  if (!path_.empty()) unlink(path_.c_str());
}

absl::StatusOr<Caller> Listener::Admit(int connection) const {
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return ErrnoError("cannot tell who is calling");
  }
  if (peer.uid == 0 || peer.uid == geteuid()) return Caller{peer};
  if (group_.has_value() &&
      (peer.gid == *group_ || std::ranges::count(PeerGroups(connection), *group_) > 0)) {
    return Caller{peer};
  }
  if (own_processes_) return Caller{peer, Owner{peer.uid, peer.gid}};
  return absl::PermissionDeniedError(fmt::format(
      "user {} may not use this daemon: permission denied; run with sudo{}", peer.uid,
      group_.has_value() ? ", or join the group " + group_name_ + " and log in again" : ""));
}

}  // namespace perfd
