#include "daemon/server/reply.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "base/units.h"
#include "proto/control.pb.h"

namespace perfd {
namespace {

// A client must take each piece in this time, so one that only trickles is dropped too.
constexpr size_t kStreamPieceBytes = 128 << 10;
constexpr int64_t kSendTimeoutNs = 10 * kSecond;

// A quiet capture would take minutes to fill the socket, so a blocked send is too late a sign.
int UnreadBytes(int socket) {
  int bytes = 0;
  ioctl(socket, SIOCOUTQ, &bytes);
  return bytes;
}

}  // namespace

absl::Status Reply::Send(const pb::Response& response) {
  const std::lock_guard lock(mutex_);
  if (!failure_.ok()) return failure_;
  const int64_t now_ns = MonotonicNs();
  if (const int unread = UnreadBytes(fd()); unread == 0 || unread < unread_bytes_)
    read_ns_ = now_ns;
  failure_ = now_ns - read_ns_ > kSendTimeoutNs
                 ? absl::DeadlineExceededError("the client stopped reading")
                 : channel_.Send(response.SerializeAsString(), kSendTimeoutNs);
  unread_bytes_ = UnreadBytes(fd());
  return failure_;
}

absl::Status Reply::SendStream(std::string_view bytes, uint64_t segment) {
  pb::Response response;
  response.mutable_data()->set_segment(segment);
  for (size_t sent = 0; sent < bytes.size(); sent += kStreamPieceBytes) {
    response.mutable_data()->mutable_stream()->assign(bytes.substr(sent, kStreamPieceBytes));
    PERFD_TRY(Send(response));
  }
  return absl::OkStatus();
}

absl::Status Reply::SendWarning(std::string_view message) {
  pb::Response response;
  response.set_warning(std::string(message));
  return Send(response);
}

absl::Status Reply::End(const absl::Status& outcome) {
  pb::Response response;
  response.mutable_end()->set_code(outcome.raw_code());
  response.mutable_end()->set_message(std::string(Message(outcome)));
  return Send(response);
}

}  // namespace perfd
