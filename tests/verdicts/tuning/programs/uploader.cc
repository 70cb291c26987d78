// The main thread backs off between retries, while a thread that it does not need burns CPU.
#include <unistd.h>

#include <atomic>
#include <thread>

#include "burn.h"

NOINLINE void CompactCache() { BURN_MS(5); }

NOINLINE void RetryUntilMounted() {
  for (int pause_ms = 60; pause_ms < 1000; pause_ms *= 2) {
    if (access("volume", F_OK) == 0) return;
    usleep(pause_ms * 1000);
  }
}

int main() {
  std::atomic<bool> stop = false;
  std::thread background([&] {
    while (!stop) CompactCache();
  });
  RetryUntilMounted();
  stop = true;
  background.join();
}
