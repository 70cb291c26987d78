// Reaching a daemon, the machine's or a private one, and asking it things.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "proto/channel.h"

namespace perfd {
namespace pb {
class Request;
class Response;
}  // namespace pb

// The answers to one request.
class Call {
 public:
  explicit Call(Channel channel) : channel_(std::move(channel)) {}

  // Readable when Next has something to read.
  int fd() const { return channel_.fd(); }
  // False after the last answer. An error is the daemon's own, or says that it has gone.
  absl::StatusOr<bool> Next(pb::Response& response) const;
  // Ends a capture. Its last batch still comes.
  void Stop() const;

 private:
  Channel channel_;
};

class Daemon {
 public:
  struct Options {
    std::string socket;  // empty for the default
    bool standalone = false;
    std::vector<std::string> debug_dirs;  // for a private daemon, which they imply
    bool private_allowed = true;          // false where one is of no use, as for history
  };

  // With no daemon at the default socket, or when `standalone`, starts a private one. That ends
  // with this object or this process, and is out of reach of the terminal's signals.
  static absl::StatusOr<std::unique_ptr<Daemon>> Reach(const Options& options);
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon();

  bool is_private() const { return child_ > 0; }

  // Each request has a connection of its own.
  absl::StatusOr<Call> Send(pb::Request request) const;
  // Sends, and visits every answer. An error from `visit` ends the call.
  absl::Status Ask(pb::Request request,
                   const std::function<absl::Status(pb::Response&)>& visit) const;

 private:
  Daemon() = default;
  absl::Status StartPrivate(const std::vector<std::string>& debug_dirs);
  absl::Status Unreachable(const absl::Status& cause) const;

  std::string name_;
  SocketAddress address_;
  pid_t child_ = -1;
  UniqueFd lifeline_;  // the private daemon's standard input
};

}  // namespace perfd
