// A loopback server with a listener, a pool and a heartbeat.
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "burn.h"
#include "queue.h"

Queue<int> connections(16);

NOINLINE void Answer() {
  while (auto connection = connections.Pop()) close(*connection);
}

NOINLINE void Heartbeat() {
  for (;;) {
    usleep(250000);
    BURN_MS(0.1);
  }
}

int main() {
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) return 1;
  if (listen(listener, 16) != 0) return 1;
  for (int i = 0; i < 4; ++i) std::thread(Answer).detach();
  std::thread(Heartbeat).detach();
  for (;;) connections.Push(accept(listener, nullptr, nullptr));
}
