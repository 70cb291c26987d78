#include "daemon/server/server.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "daemon/server/request.h"
#include "daemon/server/service.h"

namespace perfd {
namespace {

constexpr size_t kMaxConnections = 256;
constexpr int kMaxOfOneUser = 8;
constexpr int64_t kRequestTimeoutNs = 3 * kSecond;

absl::StatusOr<pb::Request> ReceiveRequest(const Channel& channel) {
  PERFD_ASSIGN(const std::string bytes, channel.Receive(kMaxRequestBytes, kRequestTimeoutNs));
  return ParseRequest(bytes);
}

}  // namespace

Server::Server(const Listener& listener, Service& service)
    : listener_(listener), service_(service), acceptor_([this] { AcceptAll(); }) {}

Server::~Server() { closing_.Set(); }

void Server::AcceptAll() {
  while (true) {
    std::array<pollfd, 3> ready = {
        {{closing_.fd(), POLLIN}, {listener_.fd(), POLLIN}, {connection_done_.fd(), POLLIN}}};
    poll(ready.data(), ready.size(), -1);
    if (ready[0].revents != 0) return;
    connection_done_.Take();
    connections_.remove_if([](const Connection& connection) { return connection.done.load(); });
    UniqueFd fd(accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC));
    if (fd) {
      Accept(Channel(std::move(fd)));
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
      service_.problems().Report("client-refused", Message(ErrnoError("cannot accept a client")));
      poll(ready.data(), 1, 100);  // out of descriptors or memory
    }
  }
}

// Users who are not members cannot take all the room from those who are, nor from each other.
absl::Status Server::CheckRoomFor(const Caller& caller) const {
  const auto reached = [](size_t limit, std::string_view of) {
    return absl::ResourceExhaustedError(
        fmt::format("the daemon is at its limit of {} clients{}; try again", limit, of));
  };
  if (connections_.size() >= kMaxConnections) return reached(kMaxConnections, "");
  if (!caller.owner) return absl::OkStatus();
  if (std::ranges::count(connections_, caller.owner->uid, &Connection::uid) >= kMaxOfOneUser) {
    return reached(kMaxOfOneUser, " for one user");
  }
  const size_t limited = std::ranges::count(connections_, true, &Connection::limited);
  if (limited < kMaxConnections / 2) return absl::OkStatus();
  return reached(kMaxConnections / 2, " who are not in its group");
}

void Server::Accept(Channel channel) {
  absl::StatusOr<Caller> caller = listener_.Admit(channel.fd());
  if (const absl::Status room = caller.ok() ? CheckRoomFor(*caller) : caller.status(); !room.ok()) {
    caller = room;
  }
  if (!caller.ok()) {
    service_.problems().Report("client-refused", Message(caller.status()));
    Reply(channel).End(caller.status()).IgnoreError();  // an empty socket takes this at once
    return;
  }
  Connection& connection = connections_.emplace_back();
  connection.uid = caller->credentials.uid;
  connection.limited = caller->owner.has_value();
  try {
    connection.thread =
        std::jthread([this, &connection, caller = *caller, own = std::move(channel)] {
          Serve(own, caller);
          connection.done = true;
          connection_done_.Set();
        });
  } catch (const std::system_error& error) {
    connections_.pop_back();
    service_.problems().Report("client-refused", fmt::format("no thread: {}", error.what()));
  }
}

void Server::Serve(const Channel& channel, const Caller& caller) {
  const auto drop = [&](const absl::Status& why) {
    service_.problems().Report("client-dropped", fmt::format("dropped a client of user {}: {}",
                                                             caller.credentials.uid, Message(why)));
  };
  Reply reply(channel);
  const absl::StatusOr<pb::Request> request = ReceiveRequest(channel);
  if (absl::IsDataLoss(request.status()) || absl::IsDeadlineExceeded(request.status())) {
    drop(request.status());
  }
  const absl::Status sent = reply.End(
      request.ok() ? service_.Answer(*request, caller, reply, closing_) : request.status());
  if (absl::IsDeadlineExceeded(sent)) drop(absl::DeadlineExceededError("it stopped reading"));
}

}  // namespace perfd
