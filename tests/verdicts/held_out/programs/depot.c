// Each marked operation hands a parcel to a worker thread and waits. usage: cpu|disk|none
#include <fcntl.h>
#include <perfd/span.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

#include "work.h"

enum { PARCELS = 200 };
static sem_t submitted, finished;
static const char* fault;
static int manifest;

static int strikes(const char* name, int id) { return strcmp(fault, name) == 0 && unlucky(id); }

PLANTED void weigh_parcel(void) { SPIN_MS(1.5); }
PLANTED void plan_route(int id) { SPIN_MS(strikes("cpu", id) ? 16 : 0.5); }

PLANTED void save_manifest(int id) {
  static const char page[4096];
  if (!strikes("disk", id)) return;
  for (int i = 0; i < 40; i++) {
    MUST(write(manifest, page, sizeof page) > 0 && fdatasync(manifest) == 0);
  }
}

static void* worker(void* unused) {
  for (int id = 0; id < PARCELS; id++) {
    sem_wait(&submitted);
    weigh_parcel();
    plan_route(id);
    save_manifest(id);
    sem_post(&finished);
  }
  return unused;
}

PLANTED void print_label(void) { SPIN_MS(1); }

PLANTED void dispatch_parcel(void) {
  sem_post(&submitted);
  sem_wait(&finished);
}

int main(int argc, char** argv) {
  pthread_t thread;
  manifest = open("manifest", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  MUST(argc == 2 && manifest >= 0);
  fault = argv[1];
  sem_init(&submitted, 0, 0);
  sem_init(&finished, 0, 0);
  pthread_create(&thread, NULL, worker, NULL);
  for (int id = 0; id < PARCELS; id++) {
    PERFD_SPAN_BEGIN("ship", id);
    print_label();
    dispatch_parcel();
    PERFD_SPAN_END("ship", id);
  }
  pthread_join(thread, NULL);
}
