// Uses a set amount of CPU time, whatever the CPU's speed. For C and C++.
#pragma once

#include <time.h>

static inline double ThreadCpuMs(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

// A macro, so that its user is the innermost frame. Reading the clock invites preemption, so each
// round takes about a third of what is left, and at least about 25 µs.
#define BURN_MS(ms)                                                                               \
  do {                                                                                            \
    const double burn_end = ThreadCpuMs() + (ms);                                                 \
    for (double burn_left; (burn_left = burn_end - ThreadCpuMs()) > 0;) {                         \
      for (unsigned long burn_i = 20000 + burn_left * 250000, burn_x = 1; burn_i > 0; --burn_i) { \
        __asm__ volatile("" : "=r"(burn_x) : "0"(burn_x * burn_x));                               \
      }                                                                                           \
    }                                                                                             \
  } while (0)

#define NOINLINE __attribute__((noinline))
