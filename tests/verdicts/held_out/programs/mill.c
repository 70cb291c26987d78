// usage: mill stages|fine|workers|locked
#include <pthread.h>
#include <string.h>

#include "paced.h"

#define STEP __attribute__((noipa)) static void

static pthread_mutex_t store = PTHREAD_MUTEX_INITIALIZER;

STEP Clean(double ms) { COMPUTE_MS(ms); }
STEP Grind(double ms) { COMPUTE_MS(ms); }
STEP Sift(double ms) { COMPUTE_MS(ms); }
STEP Bag(double ms) { COMPUTE_MS(ms); }

static void* Worker(void* locked) {
  for (int sack = 0; sack < 70; ++sack) {
    Clean(6);
    if (locked) pthread_mutex_lock(&store);
    Bag(GROWN(8));
    if (locked) pthread_mutex_unlock(&store);
  }
  return NULL;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  if (!strcmp(argv[1], "stages")) {
    Clean(500);
    Grind(GROWN(300));
    Sift(250);
    Bag(150);
  } else if (!strcmp(argv[1], "fine")) {
    for (int grain = 0; grain < 1000; ++grain) {
      Grind(GROWN(1.1));
      Sift(0.7);
    }
  } else {
    pthread_t other;
    void* locked = strcmp(argv[1], "locked") ? NULL : &store;
    pthread_create(&other, NULL, Worker, locked);
    Worker(locked);
    pthread_join(other, NULL);
  }
}
