// A thread walks a circular list for ever with a mutex held. Three others want the mutex.
#include <pthread.h>
#include <unistd.h>

#include "burn.h"

struct Session {
  struct Session* volatile next;
};

pthread_mutex_t sessions_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct Session first = {&first};

NOINLINE void* ExpireSessions(void* unused) {
  usleep(50000);
  pthread_mutex_lock(&sessions_mutex);
  for (struct Session* session = &first; session; session = session->next) continue;
  pthread_mutex_unlock(&sessions_mutex);
  return unused;
}

NOINLINE void* ServeLogins(void* unused) {
  for (;;) {
    pthread_mutex_lock(&sessions_mutex);
    BURN_MS(0.1);
    pthread_mutex_unlock(&sessions_mutex);
    usleep(5000);
  }
  return unused;
}

int main(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) {
    pthread_create(&threads[i], NULL, i == 2 ? ExpireSessions : ServeLogins, NULL);
  }
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
}
