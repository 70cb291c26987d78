#include "object/protocol/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <span>

#include "base/units.h"

namespace perfd {
namespace {

struct PacketHeader {
  PacketType type;
  uint32_t size_bytes;
};

// A message of one buffer, with room for exactly one descriptor.
struct SocketMessage {
  SocketMessage(const char* data, size_t size, bool with_fd)
      : buffer{const_cast<char*>(data), size} {
    header.msg_iov = &buffer;
    header.msg_iovlen = 1;
    if (!with_fd) return;
    header.msg_control = control;
    header.msg_controllen = CMSG_LEN(sizeof(int));
  }
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  iovec buffer;
  msghdr header{};
};

absl::Status AwaitSocket(int socket, int16_t event, int64_t deadline_ns) {
  pollfd watched{.fd = socket, .events = event};
  const int64_t left_ns = deadline_ns - MonotonicNs();
  if (left_ns <= 0) return absl::DeadlineExceededError("no answer in time");
  const timespec timeout{.tv_sec = left_ns / kSecond, .tv_nsec = left_ns % kSecond};
  if (ppoll(&watched, 1, &timeout, nullptr) < 0 && errno != EINTR) return ErrnoError("cannot poll");
  return absl::OkStatus();
}

absl::Status ReceiveExactly(int socket, std::span<char> bytes, UniqueFd& fd, int64_t deadline_ns) {
  while (!bytes.empty()) {
    SocketMessage message(bytes.data(), bytes.size(), true);
    const int wait = deadline_ns == kNoDeadline ? 0 : MSG_DONTWAIT;
    const ssize_t count = recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC | wait);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
      PERFD_TRY(AwaitSocket(socket, POLLIN, deadline_ns));
      continue;
    }
    if (count <= 0) return absl::AbortedError("the socket closed");
    const cmsghdr* control = CMSG_FIRSTHDR(&message.header);
    if (control != nullptr && control->cmsg_type == SCM_RIGHTS) {
      int received = -1;
      std::memcpy(&received, CMSG_DATA(control), sizeof received);
      fd.reset(received);
    }
    bytes = bytes.subspan(count);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SendPacket(int socket, PacketType type, std::string_view body, int fd,
                        int64_t deadline_ns) {
  std::string packet = wire::Encode(PacketHeader{type, static_cast<uint32_t>(body.size())});
  packet += body;
  for (std::string_view rest = packet; !rest.empty();) {
    SocketMessage message(rest.data(), rest.size(), fd >= 0);
    if (cmsghdr* control = CMSG_FIRSTHDR(&message.header)) {
      control->cmsg_len = CMSG_LEN(sizeof fd);
      control->cmsg_level = SOL_SOCKET;
      control->cmsg_type = SCM_RIGHTS;
      std::memcpy(CMSG_DATA(control), &fd, sizeof fd);
    }
    const ssize_t count = sendmsg(socket, &message.header, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
      PERFD_TRY(AwaitSocket(socket, POLLOUT, deadline_ns));
      continue;
    }
    if (count < 0) return absl::AbortedError("the socket closed");
    rest.remove_prefix(count);
    fd = -1;
  }
  return absl::OkStatus();
}

absl::StatusOr<Packet> ReceivePacket(int socket, int64_t deadline_ns) {
  Packet packet;
  PacketHeader header{};
  const std::span header_bytes(reinterpret_cast<char*>(&header), sizeof header);
  PERFD_TRY(ReceiveExactly(socket, header_bytes, packet.fd, deadline_ns));
  if (header.size_bytes > kMaxPacketBytes) return absl::DataLossError("an oversized message");
  packet.type = header.type;
  packet.body.resize(header.size_bytes);
  PERFD_TRY(ReceiveExactly(socket, packet.body, packet.fd, deadline_ns));
  return packet;
}

}  // namespace perfd
