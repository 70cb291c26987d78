// The framing of control.proto's messages on a Unix socket: "PFDC", a 32-bit little-endian length,
// and the message. It is the same in every release, so that any two can tell that they differ.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/owner.h"
#include "base/status.h"

namespace perfd {

inline constexpr char kDefaultSocket[] = "/run/perfd/perfd.sock";
inline constexpr size_t kMaxRequestBytes = 64 << 10;
inline constexpr size_t kMaxResponseBytes = 16 << 20;
inline constexpr int64_t kNoTimeout = -1;

// Where `perfd --private` finds the listening socket that its client made.
inline constexpr int kPrivateListenerFd = 3;

// Ranges that the flags of both programs and the daemon's check of a request share.
inline constexpr int64_t kMaxFrequencyHz = 1'000'000;
inline constexpr double kMinOverheadPercent = 0.001;
inline constexpr int64_t kMinStackBytes = 1 << 10;
inline constexpr int64_t kMaxStackBytes = 8 << 20;

// "KEY=VALUE", with a key that every fleet back end takes.
absl::StatusOr<std::pair<std::string, std::string>> ParseLabel(std::string_view text);

// Identifies this process's PID namespace. 0 without /proc.
uint64_t PidNamespace();

struct SocketAddress {
  static absl::StatusOr<SocketAddress> OfPath(const std::string& path);

  sockaddr_un address{.sun_family = AF_UNIX};
  uint32_t size_bytes = sizeof(address);
};

// One thread may send while another receives.
class Channel {
 public:
  explicit Channel(UniqueFd socket) : socket_(std::move(socket)) {}

  // Gives up if the listener's queue stays full. Errors are connect's.
  static absl::StatusOr<Channel> Connect(const SocketAddress& address);

  int fd() const { return socket_.get(); }

  // A timeout is for the whole message, and is kDeadlineExceeded. A peer that has gone is
  // kUnavailable. Bytes that are not a frame, or a frame past the limit, are kDataLoss.
  absl::Status Send(std::string_view message, int64_t timeout_ns) const;
  absl::StatusOr<std::string> Receive(size_t limit_bytes, int64_t timeout_ns) const;

 private:
  UniqueFd socket_;
};

}  // namespace perfd
