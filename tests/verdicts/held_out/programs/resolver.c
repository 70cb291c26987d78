// Lookups need a lock, which another thread sometimes holds while it sleeps.
#include <pthread.h>
#include <semaphore.h>

#include "work.h"

static pthread_mutex_t zone = PTHREAD_MUTEX_INITIALIZER;
static sem_t expired, locked;

PLANTED void reload_zone(void) { SLEEP_MS(18); }

static void* maintain(void* unused) {
  for (;;) {
    sem_wait(&expired);
    pthread_mutex_lock(&zone);
    sem_post(&locked);
    reload_zone();
    pthread_mutex_unlock(&zone);
  }
  return unused;
}

PLANTED void parse_query(void) { SPIN_MS(1); }

PLANTED void find_record(void) {
  pthread_mutex_lock(&zone);
  SPIN_MS(1);
  pthread_mutex_unlock(&zone);
}

PLANTED void answer_query(void) {
  parse_query();
  find_record();
}

int main(void) {
  pthread_t thread;
  sem_init(&expired, 0, 0);
  sem_init(&locked, 0, 0);
  pthread_create(&thread, NULL, maintain, NULL);
  for (int id = 0; id < 220; id++) {
    if (unlucky(id)) {
      sem_post(&expired);
      sem_wait(&locked);
    }
    answer_query();
  }
}
