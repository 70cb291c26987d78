// One process decodes frames into a pipe, and another sharpens them. usage: SHARPEN_MS
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static char frame[16384];

PLANTED void decode_frame(void) { SPIN_MS(5); }
PLANTED void sharpen_frame(double ms) { SPIN_MS(ms); }

int main(int argc, char** argv) {
  int ends[2];
  MUST(argc == 2 && pipe(ends) == 0);
  if (fork() == 0) {
    for (int i = 0; i < 150; i++) {
      decode_frame();
      MUST(write(ends[1], frame, sizeof frame) == sizeof frame);
    }
    return 0;
  }
  close(ends[1]);
  FILE* input = fdopen(ends[0], "r");
  while (fread(frame, sizeof frame, 1, input) == 1) sharpen_frame(atof(argv[1]));
  wait(NULL);
}
