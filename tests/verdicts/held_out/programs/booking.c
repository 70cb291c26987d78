// Two threads price seats apart, and reserve them under one lock. usage: PRICE_MS RESERVE_MS
#include <pthread.h>

#include "work.h"

static pthread_mutex_t seats = PTHREAD_MUTEX_INITIALIZER;
static double price_ms, reserve_ms;

PLANTED void price_seat(void) { SPIN_MS(price_ms); }
PLANTED void reserve_seat(void) { SPIN_MS(reserve_ms); }

static void* agent(void* unused) {
  for (int i = 0; i < 80; i++) {
    price_seat();
    pthread_mutex_lock(&seats);
    reserve_seat();
    pthread_mutex_unlock(&seats);
  }
  return unused;
}

int main(int argc, char** argv) {
  pthread_t threads[2];
  MUST(argc == 3);
  price_ms = atof(argv[1]);
  reserve_ms = atof(argv[2]);
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, agent, NULL);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}
