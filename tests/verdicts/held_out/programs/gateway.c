// Handles 240 requests on one thread. Each argument names a fault or a trait to turn on.
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

static char** options;
static int journal, silent_pipe[2];

static int has(const char* name) {
  for (char** option = options; *option; option++) {
    if (strcmp(*option, name) == 0) return 1;
  }
  return 0;
}

// With "rare", a fault strikes a third less often, which leaves room for a second one.
static int strikes(const char* fault, int id) {
  return has(fault) && unlucky(id) && !(has("rare") && id % 3 == 0);
}

PLANTED void read_headers(int id) { SPIN_MS(has("jitter") ? 3 + id * 37 % 11 * 0.06 : 1); }
PLANTED void verify_token(int id) { SPIN_MS(strikes("cpu", id) ? 14 : 0.5); }

PLANTED void pace_client(void) {
  if (has("paced")) SLEEP_MS(5);
}

PLANTED void claim_slot(int id) {
  if (!strikes("sleep", id + 1000)) return;
  for (int attempt = 1; attempt <= 3; attempt++) SLEEP_MS(2.5 * attempt);
}

PLANTED void await_cache(int id) {
  struct pollfd reply = {.fd = silent_pipe[0], .events = POLLIN};
  poll(&reply, 1, strikes("poll", id) ? 15 : 0);
}

PLANTED void stage_body(int id) {
  const size_t size = strikes("memory", id) ? 24 << 20 : 16 << 10;
  char* body = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MUST(body != MAP_FAILED);
  madvise(body, size, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < size; at += 4096) body[at] = 1;
  munmap(body, size);
}

PLANTED void append_audit(int id) {
  static const char entry[4096];
  if (!strikes("disk", id)) return;
  for (int i = 0; i < 40; i++) MUST(write(journal, entry, sizeof entry) > 0 && fsync(journal) == 0);
}

PLANTED void handle_request(int id) {
  read_headers(id);
  verify_token(id);
  pace_client();
  claim_slot(id);
  await_cache(id);
  stage_body(id);
  append_audit(id);
}

int main(int argc, char** argv) {
  options = argv + (argc > 0);
  journal = open("audit.log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  MUST(journal >= 0 && pipe(silent_pipe) == 0);
  for (int id = 0; id < 240; id++) handle_request(id);
}
