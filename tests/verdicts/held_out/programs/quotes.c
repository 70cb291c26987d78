// Each marked operation makes two requests of peer.py, and one is sometimes slow. usage: PORT
#include <arpa/inet.h>
#include <perfd/span.h>
#include <string.h>
#include <sys/socket.h>

#include "work.h"

static int peer;

#define ASK(line)                                                                            \
  do {                                                                                       \
    char reply_[64];                                                                         \
    MUST(send(peer, line, strlen(line), 0) > 0 && recv(peer, reply_, sizeof reply_, 0) > 0); \
  } while (0)

PLANTED void ask_stock(void) { ASK("stock\n"); }
PLANTED void ask_freight(int id) { ASK(unlucky(id) ? "slow freight\n" : "freight\n"); }
PLANTED void format_quote(void) { SPIN_MS(2); }

int main(int argc, char** argv) {
  MUST(argc == 2);
  const struct sockaddr_in address = {.sin_family = AF_INET,
                                      .sin_port = htons(atoi(argv[1])),
                                      .sin_addr = {htonl(INADDR_LOOPBACK)}};
  peer = socket(AF_INET, SOCK_STREAM, 0);
  MUST(connect(peer, (const struct sockaddr*)&address, sizeof address) == 0);
  for (int id = 0; id < 200; id++) {
    PERFD_SPAN_BEGIN("quote", id);
    ask_stock();
    ask_freight(id);
    format_quote();
    PERFD_SPAN_END("quote", id);
  }
}
