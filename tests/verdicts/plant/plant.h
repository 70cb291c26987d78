// PLANT(call) makes the call. If $PLANT is 0.2, it then repeats it until the repeats have made the
// program 20% slower, so the regression has that size on any machine. Use it in one thread.
#pragma once

#include <stdlib.h>
#include <time.h>

static double plant_start_s;
static double plant_added_s;

static inline double PlantNow(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

__attribute__((constructor)) static void PlantStart(void) { plant_start_s = PlantNow(); }

static inline int PlantIsOwed(void) {
  const char* share = getenv("PLANT");
  return share && plant_added_s < atof(share) * (PlantNow() - plant_start_s - plant_added_s);
}

#define PLANT(call)                          \
  do {                                       \
    call;                                    \
    while (PlantIsOwed()) {                  \
      const double began_s = PlantNow();     \
      call;                                  \
      plant_added_s += PlantNow() - began_s; \
    }                                        \
  } while (0)
