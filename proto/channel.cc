#include "proto/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "base/units.h"

namespace perfd {
namespace {

constexpr std::string_view kFrameMagic = "PFDC";
constexpr size_t kFrameHeaderBytes = kFrameMagic.size() + sizeof(uint32_t);

int64_t DeadlineAfter(int64_t timeout_ns) {
  return timeout_ns == kNoTimeout ? std::numeric_limits<int64_t>::max()
                                  : MonotonicNs() + timeout_ns;
}

// Repeats `move(done_bytes)`, a send or recv that does not block, until all has moved.
template <class Move>
absl::Status Transfer(pollfd ready, size_t size_bytes, int64_t deadline_ns, Move move) {
  for (size_t done = 0; done < size_bytes;) {
    const ssize_t count = move(done);
    if (count > 0) {
      done += count;
      continue;
    }
    if (count == 0 || errno == EPIPE || errno == ECONNRESET) {
      return absl::UnavailableError("the connection closed");
    }
    if (errno != EAGAIN) return ErrnoError("the connection failed");
    const int64_t left_ns = deadline_ns - MonotonicNs();
    if (left_ns <= 0) return absl::DeadlineExceededError("the connection stalled");
    poll(&ready, 1, static_cast<int>(std::min(left_ns, kHour) / kMillisecond) + 1);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReceiveExactly(int fd, size_t size_bytes, int64_t deadline_ns) {
  std::string bytes(size_bytes, '\0');
  PERFD_TRY(Transfer({fd, POLLIN}, size_bytes, deadline_ns, [&](size_t done) {
    return recv(fd, bytes.data() + done, size_bytes - done, MSG_DONTWAIT);
  }));
  return bytes;
}

}  // namespace

absl::StatusOr<std::pair<std::string, std::string>> ParseLabel(std::string_view text) {
  const size_t equals = text.find('=');
  const std::string_view key = text.substr(0, equals);
  const auto in_key = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-./").find(c) != std::string_view::npos;
  };
  if (equals == std::string_view::npos || key.empty() || !std::ranges::all_of(key, in_key)) {
    return absl::InvalidArgumentError(
        fmt::format("'{}' is not KEY=VALUE with a key of letters, digits and _-./", text));
  }
  return std::pair(std::string(key), std::string(text.substr(equals + 1)));
}

uint64_t PidNamespace() {
  struct stat link {};
  return stat("/proc/self/ns/pid", &link) == 0 ? link.st_ino : 0;
}

absl::StatusOr<SocketAddress> SocketAddress::OfPath(const std::string& path) {
  SocketAddress result;
  constexpr size_t kLongest = sizeof(result.address.sun_path) - 1;
  if (path.empty() || path.size() > kLongest) {
    return absl::InvalidArgumentError(
        fmt::format("a socket's path has 1 to {} bytes, and '{}' has {}; choose another", kLongest,
                    path, path.size()));
  }
  path.copy(result.address.sun_path, kLongest);
  return result;
}

absl::StatusOr<Channel> Channel::Connect(const SocketAddress& address) {
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience = {.tv_sec = 10};
  if (!fd || setsockopt(fd.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) != 0 ||
      connect(fd.get(), reinterpret_cast<const sockaddr*>(&address.address), address.size_bytes) !=
          0) {
    return ErrnoError("cannot connect");
  }
  return Channel(std::move(fd));
}

absl::Status Channel::Send(std::string_view message, int64_t timeout_ns) const {
  const auto size = static_cast<uint32_t>(message.size());
  std::string frame(kFrameMagic);
  frame.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(message);
  return Transfer({fd(), POLLOUT}, frame.size(), DeadlineAfter(timeout_ns), [&](size_t done) {
    return send(fd(), frame.data() + done, frame.size() - done, MSG_DONTWAIT | MSG_NOSIGNAL);
  });
}

absl::StatusOr<std::string> Channel::Receive(size_t limit_bytes, int64_t timeout_ns) const {
  const int64_t deadline_ns = DeadlineAfter(timeout_ns);
  PERFD_ASSIGN(const std::string header, ReceiveExactly(fd(), kFrameHeaderBytes, deadline_ns));
  if (!header.starts_with(kFrameMagic)) return absl::DataLossError("not perfd's protocol");
  uint32_t size = 0;
  std::memcpy(&size, header.data() + kFrameMagic.size(), sizeof(size));
  if (size > limit_bytes) {
    return absl::DataLossError(
        fmt::format("a message of {} bytes is past the limit of {}", size, limit_bytes));
  }
  return ReceiveExactly(fd(), size, deadline_ns);
}

}  // namespace perfd
