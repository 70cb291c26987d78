// A pool of two workers takes photos and captions from a bounded queue. usage: PHOTO_MS
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "work.h"

enum { TASKS = 150, WORKERS = 2 };
static sem_t queued, room;
static atomic_int next_task;

PLANTED void resize_photo(double ms) { SPIN_MS(ms); }
PLANTED void write_caption(void) { SPIN_MS(8); }

static void* worker(void* photo_ms) {
  for (;;) {
    sem_wait(&queued);
    const int task = next_task++;
    sem_post(&room);
    if (task >= TASKS) return NULL;
    task % 3 == 0 ? resize_photo(atof(photo_ms)) : write_caption();
  }
}

int main(int argc, char** argv) {
  pthread_t threads[WORKERS];
  MUST(argc == 2);
  sem_init(&queued, 0, 0);
  sem_init(&room, 0, 4);
  for (int i = 0; i < WORKERS; i++) pthread_create(&threads[i], NULL, worker, argv[1]);
  for (int i = 0; i < TASKS + WORKERS; i++) {
    sem_wait(&room);
    sem_post(&queued);
  }
  for (int i = 0; i < WORKERS; i++) pthread_join(threads[i], NULL);
}
