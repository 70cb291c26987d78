// A serial phase takes 65% of the time, and a parallel one the rest, but more of the CPU time.
#include <pthread.h>

#include "burn.h"

NOINLINE void ParseMesh(void) { BURN_MS(1300); }

NOINLINE void* RelaxCells(void* unused) {
  BURN_MS(700);
  return unused;
}

int main(void) {
  ParseMesh();
  pthread_t workers[2];
  for (int i = 0; i < 2; ++i) pthread_create(&workers[i], NULL, RelaxCells, NULL);
  for (int i = 0; i < 2; ++i) pthread_join(workers[i], NULL);
}
