// usage: steady_load COUNTER redis|postgres|http SOCKET, or steady_load COUNTER ping-pong
// Keeps a server busy over connections that last, and counts the replies in the file COUNTER. It
// never sleeps, so its CPU has no time to spare. As ping-pong, it counts its own context switches.

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <atomic>
#include <random>
#include <string>
#include <thread>

#include "tests/workloads/workload.h"

using namespace std::string_literals;
using Counter = std::atomic<uint64_t>;

constexpr int kConnections = 4;

struct Protocol {
  std::string_view name;
  std::string greeting;  // which is answered as a request is
  std::string (*request)();
  std::string reply_end;
};

std::string WithLength(const std::string& body) {
  const uint32_t length = htonl(body.size() + sizeof(length));
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + body;
}

// The query of `pgbench -S`.
std::string SelectAnAccount() {
  static std::minstd_rand random;
  return "Q" + WithLength("SELECT abalance FROM pgbench_accounts WHERE aid = " +
                          std::to_string(1 + random() % 100'000) + ";\0"s);
}

std::string GetAKey() { return "GET key\r\n"; }
std::string GetAPage() { return "GET /page HTTP/1.1\r\nHost: bench\r\n\r\n"; }

void Send(int fd, const std::string& bytes) {
  Check(write(fd, bytes.data(), bytes.size()) == std::ssize(bytes));
}

[[noreturn]] void Load(const Protocol& protocol, std::string_view path, Counter& replies) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  std::array<int, kConnections> connections{};
  for (int& fd : connections) {
    fd = socket(AF_UNIX, SOCK_STREAM, 0);
    Check(connect(fd, reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0);
    Send(fd, protocol.greeting);
  }
  std::array<std::string, kConnections> received;
  std::array<char, 4096> buffer{};
  for (int turn = 0;; turn = (turn + 1) % kConnections) {
    const ssize_t size = recv(connections[turn], buffer.data(), buffer.size(), MSG_DONTWAIT);
    Check(size > 0 || (size < 0 && errno == EAGAIN));
    if (size < 0 || !received[turn].append(buffer.data(), size).ends_with(protocol.reply_end))
      continue;
    received[turn].clear();
    replies.fetch_add(1, std::memory_order_relaxed);
    Send(connections[turn], protocol.request());
  }
}

[[noreturn]] void PingPong(Counter& switches) {
  std::array<int, 2> there{};
  std::array<int, 2> back{};
  Check(pipe(there.data()) == 0 && pipe(back.data()) == 0);
  const std::jthread echo([&] {
    for (char byte = 0; read(there[0], &byte, 1) == 1;) Check(write(back[1], &byte, 1) == 1);
  });
  for (char byte = 0;; switches.fetch_add(2, std::memory_order_relaxed)) {
    Check(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
  }
}

int main(int argc, char** argv) {
  Check(argc >= 3);
  void* shared = mmap(nullptr, sizeof(Counter), PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
  Check(shared != MAP_FAILED);
  Counter& counter = *static_cast<Counter*>(shared);
  if (argc == 3) PingPong(counter);
  for (const Protocol& protocol : {Protocol{"redis", "SET key OK\r\n", GetAKey, "OK\r\n"},
                                   Protocol{"postgres", WithLength("\0\3\0\0user\0postgres\0\0"s),
                                            SelectAnAccount, "Z\0\0\0\5I"s},
                                   Protocol{"http", GetAPage(), GetAPage, "</html>"}}) {
    if (protocol.name == argv[2]) Load(protocol, argv[3], counter);
  }
  return 2;
}
