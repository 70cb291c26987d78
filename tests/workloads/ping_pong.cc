// Two threads on one CPU pass a byte back and forth: two context switches a round, and little else.

#include <array>
#include <thread>

#include "tests/workloads/workload.h"

void Play(int64_t rounds) {
  std::array<int, 2> there;
  std::array<int, 2> back;
  Check(pipe(there.data()) == 0 && pipe(back.data()) == 0);
  const std::jthread echo([&] {
    for (char byte = 0; read(there[0], &byte, 1) == 1;) Check(write(back[1], &byte, 1) == 1);
  });
  Print("ns_per_switch", Timed([&] {
                           char byte = 0;
                           for (int64_t round = 0; round < rounds; ++round) {
                             Check(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
                           }
                         }) / (2 * rounds));
  close(there[1]);
}

void PlayNow(int64_t rounds) {
  Pin(sched_getcpu());
  Play(rounds);
}

// Plays a match for each line of input, so that a profiler can attach in between.
void PlayOnRequest(int64_t rounds) {
  Pin(0);
  while (getchar() == '\n') Play(rounds);
}

int main(int argc, char** argv) {
  return RunMode(argc, argv, {{"now", PlayNow}, {"on-request", PlayOnRequest}});
}
