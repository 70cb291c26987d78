// The broadcast comes before the workers wait for it, and they check no predicate.
#include <pthread.h>
#include <unistd.h>

#include "burn.h"

pthread_mutex_t config_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t config_ready = PTHREAD_COND_INITIALIZER;

NOINLINE void* AwaitConfig(void* unused) {
  usleep(50000);
  pthread_mutex_lock(&config_mutex);
  pthread_cond_wait(&config_ready, &config_mutex);
  pthread_mutex_unlock(&config_mutex);
  return unused;
}

int main(void) {
  pthread_t workers[3];
  for (int i = 0; i < 3; ++i) pthread_create(&workers[i], NULL, AwaitConfig, NULL);
  pthread_cond_broadcast(&config_ready);
  for (int i = 0; i < 3; ++i) pthread_join(workers[i], NULL);
}
