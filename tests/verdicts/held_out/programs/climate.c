// Two threads meet at a barrier after each step, and take turns to be late. usage: OCEAN_MS
#include <pthread.h>

#include "work.h"

enum { STEPS = 60 };
static pthread_barrier_t barrier;

PLANTED void step_ocean(double ms) { SPIN_MS(ms); }
PLANTED void step_air(double ms) { SPIN_MS(ms); }

static void* air(void* unused) {
  for (int step = 0; step < STEPS; step++) {
    step_air(step % 3 == 0 ? 26 : 6);
    pthread_barrier_wait(&barrier);
  }
  return unused;
}

int main(int argc, char** argv) {
  pthread_t thread;
  MUST(argc == 2);
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_create(&thread, NULL, air, NULL);
  for (int step = 0; step < STEPS; step++) {
    step_ocean(atof(argv[1]));
    pthread_barrier_wait(&barrier);
  }
  pthread_join(thread, NULL);
}
