// Two threads on one CPU take turns.

#include <algorithm>
#include <array>
#include <cstring>
#include <thread>
#include <vector>

#include "tests/workloads/workload.h"

// Each thread in turn works for longer than a sampling period, so that all the other's waits are
// captured, and then hands over. Prints how long the handover takes.
void HandOver(int64_t stack_kb) {
  constexpr int kRounds = 2500;
  Pin(0);
  std::array<int, 2> there;
  std::array<int, 2> back;
  Check(pipe(there.data()) == 0 && pipe(back.data()) == 0);
  std::vector<int64_t> delays;
  delays.reserve(2 * kRounds);
  const auto play = [&](int from, int to) {
    void* ballast = alloca(stack_kb << 10);
    memset(ballast, 1, stack_kb << 10);
    asm volatile("" : : "r"(ballast) : "memory");
    for (int64_t round = 0, sent = 0; round < kRounds; ++round) {
      Check(read(from, &sent, sizeof(sent)) > 0);
      if (sent != 0) delays.push_back(Now() - sent);
      Spin(600 * kUs);
      sent = Now();
      Check(write(to, &sent, sizeof(sent)) > 0);
    }
  };
  const int64_t serve = 0;
  Check(write(there[1], &serve, sizeof(serve)) > 0);
  std::thread first(play, there[0], back[1]);
  std::thread(play, back[0], there[1]).join();
  first.join();
  std::sort(delays.begin(), delays.end());
  Print("median", delays[delays.size() / 2]);
  Print("tail", delays[delays.size() * 999 / 1000]);
}

int main(int argc, char** argv) { return RunMode(argc, argv, {{"hand-over", HandOver}}); }
