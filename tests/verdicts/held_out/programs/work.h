// Spends CPU time or sleeps, in the frame of the function that asks.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define PLANTED __attribute__((noinline, noclone))

static inline double thread_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

// The clock is read about every 50 microseconds.
#define SPIN_MS(ms)                                  \
  do {                                               \
    const double until_ = thread_ms() + (ms);        \
    unsigned long state_ = 1;                        \
    do {                                             \
      for (int i_ = 0; i_ < 30000; i_++) {           \
        state_ = state_ * 2862933555777941757UL + 3; \
        __asm__ volatile("" : "+r"(state_));         \
      }                                              \
    } while (thread_ms() < until_);                  \
  } while (0)

#define SLEEP_MS(ms)                                                     \
  do {                                                                   \
    const long ns_ = (long)((ms)*1e6);                                   \
    const struct timespec delay_ = {ns_ / 1000000000, ns_ % 1000000000}; \
    nanosleep(&delay_, NULL);                                            \
  } while (0)

#define MUST(condition)   \
  do {                    \
    if (!(condition)) {   \
      perror(#condition); \
      exit(1);            \
    }                     \
  } while (0)

// True for about one index in six, with no short period.
static inline int unlucky(unsigned index) {
  unsigned mixed = (index + 1) * 2654435761U;
  mixed = (mixed ^ (mixed >> 15)) * 2246822519U;
  return (mixed >> 13) % 6 == 0;
}
