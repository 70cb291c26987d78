// After a little work, the main thread and a worker take two mutexes in opposite orders.
#include <pthread.h>
#include <unistd.h>

#include "burn.h"

pthread_mutex_t queue_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t device_mutex = PTHREAD_MUTEX_INITIALIZER;

NOINLINE void* ResetDevice(void* unused) {
  pthread_mutex_lock(&device_mutex);
  usleep(50000);
  pthread_mutex_lock(&queue_mutex);
  pthread_mutex_unlock(&queue_mutex);
  pthread_mutex_unlock(&device_mutex);
  return unused;
}

NOINLINE void SubmitJob(void) {
  pthread_mutex_lock(&queue_mutex);
  usleep(50000);
  pthread_mutex_lock(&device_mutex);
  pthread_mutex_unlock(&device_mutex);
  pthread_mutex_unlock(&queue_mutex);
}

int main(void) {
  BURN_MS(150);
  pthread_t worker;
  pthread_create(&worker, NULL, ResetDevice, NULL);
  SubmitJob();
  pthread_join(worker, NULL);
}
