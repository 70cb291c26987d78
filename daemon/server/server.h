// Accepts clients, and gives each a thread, so that none can hold up another.
#pragma once

#include <atomic>
#include <list>
#include <thread>

#include "daemon/server/event.h"
#include "daemon/server/listener.h"
#include "proto/channel.h"

namespace perfd {

class Service;

class Server {
 public:
  // Serves until destroyed. Running captures then send their last batches.
  Server(const Listener& listener, Service& service);
  ~Server();

 private:
  struct Connection {
    uid_t uid = 0;
    bool limited = false;  // to its own processes
    std::atomic<bool> done = false;
    std::jthread thread;
  };

  void AcceptAll();
  absl::Status CheckRoomFor(const Caller& caller) const;
  void Accept(Channel channel);
  void Serve(const Channel& channel, const Caller& caller);

  const Listener& listener_;
  Service& service_;
  Event closing_;
  Event connection_done_;
  std::list<Connection> connections_;  // the acceptor's
  std::jthread acceptor_;
};

}  // namespace perfd
