#pragma once

#include <mutex>
#include <string_view>

#include "proto/channel.h"

namespace perfd {
namespace pb {
class Response;
}

// The answers on one connection. Once a client fails to take one in time, all later ones fail at
// once. Thread-safe.
class Reply {
 public:
  explicit Reply(const Channel& channel) : channel_(channel) {}

  // Readable when the client has stopped sending, or has gone.
  int fd() const { return channel_.fd(); }

  absl::Status Send(const pb::Response& response);
  absl::Status SendStream(std::string_view bytes, uint64_t segment = 0);
  absl::Status SendWarning(std::string_view message);
  // The last answer. Gives the connection's first failure, if it had one.
  absl::Status End(const absl::Status& outcome);

 private:
  const Channel& channel_;
  std::mutex mutex_;
  absl::Status failure_;
  int unread_bytes_ = 0;  // just after the latest send
  int64_t read_ns_ = 0;   // when the client was last seen to keep up
};

}  // namespace perfd
