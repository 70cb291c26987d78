// A benchmark that runs for two seconds by the clock, mostly in one step of its loop.
#include <atomic>
#include <chrono>
#include <thread>

#include "work.h"

PLANTED void MakeOrder() { SPIN_MS(0.2); }
PLANTED void MatchOrder() { SPIN_MS(2); }
PLANTED void ReportFill() { SPIN_MS(0.2); }

int main() {
  std::atomic<long> orders = 0;
  std::jthread trader([&](std::stop_token stop) {
    for (; !stop.stop_requested(); orders++) {
      MakeOrder();
      MatchOrder();
      ReportFill();
    }
  });
  for (int tick = 0; tick < 4; tick++) {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    printf("%ld orders\n", orders.load());
  }
}
