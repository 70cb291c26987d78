// Work and waits of a set length, which take as long however fast the machine is. If $PLANT is 0.2,
// GROWN(x) is 20% more than x.
#pragma once

#include <stdlib.h>
#include <time.h>

#define GROWN(length) ((length) * (1 + atof(getenv("PLANT") ? getenv("PLANT") : "0")))

static inline double ThreadMs(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

// A macro, so that the time is its caller's own.
#define COMPUTE_MS(ms)                                                \
  for (const double end_ms = ThreadMs() + (ms); ThreadMs() < end_ms;) \
    for (volatile int turn = 0; turn < 20000; ++turn) continue
