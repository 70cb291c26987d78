// A short command that counts its runs in a file. usage: stale|fresh; a stale cache is refilled
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "work.h"

PLANTED void load_theme(void) { SPIN_MS(3); }
PLANTED void refill_cache(void) { SPIN_MS(20); }

int main(int argc, char** argv) {
  const int runs = open("runs", O_WRONLY | O_CREAT | O_APPEND, 0600);
  MUST(argc == 2 && write(runs, ".", 1) == 1);
  load_theme();
  if (strcmp(argv[1], "stale") == 0 && unlucky(lseek(runs, 0, SEEK_CUR))) refill_cache();
}
