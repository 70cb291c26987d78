// A parent asks every 50 ms whether its busy child has ended.
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

NOINLINE void TranscodeVideo(void) { BURN_MS(1800); }

NOINLINE void WatchChild(pid_t child) {
  while (waitpid(child, NULL, WNOHANG) == 0) usleep(50000);
}

int main(void) {
  const pid_t child = fork();
  if (child < 0) return 1;
  if (child == 0) {
    TranscodeVideo();
  } else {
    WatchChild(child);
  }
}
