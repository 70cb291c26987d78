// Two of four workers take two mutexes in opposite orders. The others sleep and tick.
#include <pthread.h>
#include <unistd.h>

#include "burn.h"

pthread_mutex_t accounts_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t ledger_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

NOINLINE void* TransferFunds(void* unused) {
  pthread_mutex_lock(&accounts_mutex);
  pthread_barrier_wait(&both_hold_one);
  pthread_mutex_lock(&ledger_mutex);
  pthread_mutex_unlock(&ledger_mutex);
  pthread_mutex_unlock(&accounts_mutex);
  return unused;
}

NOINLINE void* AuditBooks(void* unused) {
  pthread_mutex_lock(&ledger_mutex);
  pthread_barrier_wait(&both_hold_one);
  pthread_mutex_lock(&accounts_mutex);
  pthread_mutex_unlock(&accounts_mutex);
  pthread_mutex_unlock(&ledger_mutex);
  return unused;
}

NOINLINE void* Tick(void* unused) {
  for (;;) {
    usleep(100000);
    BURN_MS(0.5);
  }
  return unused;
}

int main(void) {
  void* (*const jobs[])(void*) = {Tick, TransferFunds, Tick, AuditBooks};
  pthread_t workers[4];
  pthread_barrier_init(&both_hold_one, NULL, 2);
  for (int i = 0; i < 4; ++i) pthread_create(&workers[i], NULL, jobs[i], NULL);
  for (int i = 0; i < 4; ++i) pthread_join(workers[i], NULL);
}
