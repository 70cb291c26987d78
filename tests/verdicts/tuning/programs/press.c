// usage: press alone|mostly|even|pausing
#include <string.h>
#include <unistd.h>

#include "paced.h"

#define STEP __attribute__((noipa)) static void

STEP Typeset(double ms) { COMPUTE_MS(ms); }
STEP Hyphenate(double ms) { COMPUTE_MS(ms); }
STEP Paginate(double ms) { COMPUTE_MS(ms); }
STEP AwaitInk(double ms) { usleep(ms * 1000); }

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  for (int page = 0; page < 100; ++page) {
    if (!strcmp(argv[1], "alone")) {
      Typeset(GROWN(10));
    } else if (!strcmp(argv[1], "mostly")) {
      Typeset(GROWN(12));
      Hyphenate(3);
    } else if (!strcmp(argv[1], "even")) {
      Typeset(GROWN(5));
      Hyphenate(5);
      Paginate(5);
    } else {
      Typeset(5);
      AwaitInk(GROWN(5));
    }
  }
}
