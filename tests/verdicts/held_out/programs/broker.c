// Three threads deadlock in a ring, while a heartbeat goes on and six workers idle.
#include <pthread.h>
#include <semaphore.h>

#include "work.h"

static pthread_mutex_t topics = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t clients = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t quotas = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_hold_one;
static sem_t messages;

#define LOCK_BOTH(first, second)         \
  do {                                   \
    pthread_mutex_lock(&first);          \
    pthread_barrier_wait(&all_hold_one); \
    pthread_mutex_lock(&second);         \
  } while (0)

PLANTED void* drop_topic(void* unused) {
  LOCK_BOTH(topics, clients);
  return unused;
}

PLANTED void* evict_client(void* unused) {
  LOCK_BOTH(clients, quotas);
  return unused;
}

PLANTED void* reset_quota(void* unused) {
  LOCK_BOTH(quotas, topics);
  return unused;
}

PLANTED void* deliver(void* unused) {
  sem_wait(&messages);
  return unused;
}

PLANTED void* heartbeat(void* unused) {
  for (;;) {
    SPIN_MS(0.2);
    SLEEP_MS(100);
  }
  return unused;
}

int main(void) {
  pthread_t thread;
  sem_init(&messages, 0, 0);
  pthread_barrier_init(&all_hold_one, NULL, 3);
  for (int i = 0; i < 6; i++) pthread_create(&thread, NULL, deliver, NULL);
  pthread_create(&thread, NULL, heartbeat, NULL);
  pthread_create(&thread, NULL, drop_topic, NULL);
  pthread_create(&thread, NULL, evict_client, NULL);
  pthread_create(&thread, NULL, reset_quota, NULL);
  pthread_join(thread, NULL);
}
