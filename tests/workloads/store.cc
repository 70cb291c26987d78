// usage: store FILE SECONDS
// Four threads take turns to hold one lock through a slow commit, beside 200 that have no work.
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

namespace {

std::mutex store_mutex;
std::atomic<bool> closing;

[[gnu::noinline]] void Commit(int fd) {
  if (pwrite(fd, "row", 3, 0) != 3 || fdatasync(fd) != 0) std::abort();
  if (usleep(20'000) != 0) std::abort();
}

[[gnu::noinline]] void Put(int fd) {
  {
    const std::lock_guard lock(store_mutex);
    Commit(fd);
  }
  asm volatile("");  // or the unlock is a tail call, made from no frame of Put's
}

}  // namespace

int main(int argc, char** argv) {
  const int fd = argc == 3 ? open(argv[1], O_WRONLY | O_CREAT, 0600) : -1;
  if (fd < 0) return 2;
  for (int i = 0; i < 200; ++i) std::thread(pause).detach();
  std::vector<std::jthread> workers(4);
  for (std::jthread& worker : workers) {
    worker = std::jthread([fd] {
      pthread_setname_np(pthread_self(), "worker");
      while (!closing) {
        Put(fd);
        usleep(1000);
      }
    });
  }
  sleep(std::atoi(argv[2]));
  closing = true;
}
