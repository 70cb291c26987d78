// Two processes exchange tiny messages over pipes. The child works a few microseconds on each.
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

NOINLINE unsigned long SignToken(unsigned long token) {
  for (int i = 0; i < 4500; ++i) token = token * token + i;
  return token;
}

int main(void) {
  int requests[2], replies[2];
  if (pipe(requests) != 0 || pipe(replies) != 0) return 1;
  unsigned long token = 1;
  const pid_t child = fork();
  if (child < 0) return 1;
  if (child == 0) {
    close(requests[1]);
    while (read(requests[0], &token, sizeof token) > 0) {
      token = SignToken(token);
      if (write(replies[1], &token, sizeof token) < 0) return 1;
    }
    return 0;
  }
  for (int i = 0; i < 110000; ++i) {
    if (write(requests[1], &token, sizeof token) < 0) return 1;
    if (read(replies[0], &token, sizeof token) <= 0) return 1;
  }
  close(requests[1]);
  waitpid(child, NULL, 0);
}
