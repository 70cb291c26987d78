// Workers run until the main thread has slept for 2 s.
#include <atomic>
#include <chrono>
#include <thread>

#include "burn.h"

std::atomic<bool> stop = false;

NOINLINE void PickKey() { BURN_MS(0.3); }
NOINLINE void HashBlock() { BURN_MS(2); }

NOINLINE void Work() {
  while (!stop) {
    PickKey();
    HashBlock();
  }
}

int main() {
  std::thread first(Work), second(Work);
  std::this_thread::sleep_for(std::chrono::seconds(2));
  stop = true;
  first.join();
  second.join();
}
