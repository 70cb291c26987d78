// Packets on the socket between the helper and its client.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/owner.h"
#include "base/status.h"
#include "object/protocol/requests.h"

namespace perfd {

inline constexpr int kHelperSocketFd = 3;
inline constexpr size_t kMaxPacketBytes = 32 << 20;
inline constexpr int64_t kNoDeadline = INT64_MAX;

enum class PacketType : uint32_t {
  kRequest,  // an Envelope, and the file's descriptor
  kFile,     // answers kQuery with a descriptor, or with none
  kTrim,     // free what has been idle; has no answer
  kReply,
  kError,  // a message
  kQuery,  // a FileQuery
};

struct Envelope {
  uint64_t file_key = 0;  // the same key is the same contents, so the helper may cache by it
  uint32_t cpu_limit_s = 0;
  RequestKind kind{};
  std::string request;
  PERFD_FIELDS(file_key, cpu_limit_s, kind, request)
};

struct Packet {
  PacketType type{};
  std::string body;
  UniqueFd fd;
};

// Deadlines are monotonic. Missing one is kDeadlineExceeded, and a closed socket kAborted.
absl::Status SendPacket(int socket, PacketType type, std::string_view body, int fd = -1,
                        int64_t deadline_ns = kNoDeadline);
absl::StatusOr<Packet> ReceivePacket(int socket, int64_t deadline_ns = kNoDeadline);

}  // namespace perfd
