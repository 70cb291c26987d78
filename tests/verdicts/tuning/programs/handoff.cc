// Each request waits for a worker thread, which now and then has to wait for a quota.
#include <unistd.h>

#include <semaphore.h>
#include <thread>

constexpr int kRequests = 100;
sem_t asked;
sem_t answered;

[[gnu::noipa]] void AwaitQuota() { usleep(40'000); }
[[gnu::noipa]] void LookUp() { usleep(2'000); }

[[gnu::noipa]] void Serve(int) {
  sem_post(&asked);
  sem_wait(&answered);
}

int main() {
  sem_init(&asked, 0, 0);
  sem_init(&answered, 0, 0);
  const std::jthread worker([] {
    for (int request = 0; request < kRequests; ++request) {
      sem_wait(&asked);
      LookUp();
      if (request % 5 == 0) AwaitQuota();
      sem_post(&answered);
    }
  });
  for (int request = 0; request < kRequests; ++request) Serve(request);
}
