// A parent waits for its child to exit before it reads the pipe, which the child has filled.
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

NOINLINE void DumpRows(int output) {
  for (int i = 0; i < 100000; ++i) dprintf(output, "row %d\n", i);
}

NOINLINE void CollectOutput(pid_t child, int input) {
  waitpid(child, NULL, 0);
  char block[4096];
  while (read(input, block, sizeof block) > 0) continue;
}

int main(void) {
  int ends[2];
  if (pipe(ends) != 0) return 1;
  const pid_t child = fork();
  if (child < 0) return 1;
  if (child == 0) {
    close(ends[0]);
    DumpRows(ends[1]);
    return 0;
  }
  close(ends[1]);
  CollectOutput(child, ends[0]);
}
