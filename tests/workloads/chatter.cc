// Threads that switch tens of thousands of times a second, among waits whose shares are known.

#include <array>
#include <atomic>
#include <thread>

#include "tests/workloads/workload.h"

std::array<int, 2> questions;
std::array<int, 2> answers;

// Each question says for how many microseconds to work on it.
void Answer() {
  for (char us = 0; read(questions[0], &us, 1) == 1;) {
    if (us != 0) Spin(us * kUs);
    Check(write(answers[1], &us, 1) == 1);
  }
}

__attribute__((always_inline)) inline void Ask(char us, int times) {
  for (int time = 0; time < times; ++time) {
    Check(write(questions[1], &us, 1) == 1 && read(answers[0], &us, 1) == 1);
  }
}

DISTINCT void AskEasy() { Ask(0, 1000); }
DISTINCT void AskHard() { Ask(40, 100); }
DISTINCT void SleepShort() { Sleep(300 * kUs); }
DISTINCT void SleepLong() { Sleep(3 * kMs); }
DISTINCT void Stall() { Sleep(1000 * kMs); }

DISTINCT void Converse(int64_t begin, int64_t end) {
  std::array<int64_t, 4> spent{};
  for (bool stalled = false; Now() < end;) {
    spent[0] += Timed(AskEasy);
    spent[1] += Timed(AskHard);
    for (int i = 0; i < 4; ++i) spent[2] += Timed(SleepShort);
    spent[3] += Timed(SleepLong);
    if (stalled || Now() < (begin + end) / 2) continue;
    stalled = true;
    Print("Stall", Timed(Stall));
  }
  Print("AskEasy", spent[0]);
  Print("AskHard", spent[1]);
  Print("SleepShort", spent[2]);
  Print("SleepLong", spent[3]);
}

DISTINCT void NapLong() { Sleep(75 * kMs); }
DISTINCT void NapShort() { Sleep(25 * kMs); }

DISTINCT void Doze(int64_t, int64_t end) {
  int64_t long_ns = 0;
  int64_t short_ns = 0;
  while (Now() < end) {
    long_ns += Timed(NapLong);
    short_ns += Timed(NapShort);
  }
  Print("NapLong", long_ns);
  Print("NapShort", short_ns);
}

void WithClock(void (*work)(int64_t, int64_t), int64_t ms) {
  const int64_t begin = Now();
  work(begin, begin + ms * kMs);
  dprintf(STDOUT_FILENO, "elapsed:%d %lld\n", gettid(), static_cast<long long>(Now() - begin));
}

void Chatter(int64_t ms) {
  Pin(sched_getcpu());
  Check(pipe(questions.data()) == 0 && pipe(answers.data()) == 0);
  const std::jthread answerer(Answer);
  const std::jthread dozer(WithClock, Doze, ms);
  std::thread(WithClock, Converse, ms).join();
  close(questions[1]);
}

DISTINCT void Rest() { Sleep(100 * kMs); }

void ChatterThenRest(int64_t ms) {
  Chatter(ms);
  for (int rest = 0; rest < 60; ++rest) Rest();
}

int main(int argc, char** argv) {
  return RunMode(argc, argv, {{"steadily", Chatter}, {"then-rest", ChatterThenRest}});
}
