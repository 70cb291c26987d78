// Ways of spending time whose shares are known.

#include <pthread.h>

#include <array>
#include <atomic>
#include <thread>
#include <vector>

#include "tests/workloads/workload.h"

DISTINCT void ComputeLong() { Spin(3 * kMs); }
DISTINCT void ComputeShort() { Spin(300 * kUs); }
DISTINCT void SleepLong() { Sleep(2 * kMs); }
DISTINCT void SleepShort() { Sleep(60 * kUs); }
DISTINCT void Stall() { Sleep(1000 * kMs); }

DISTINCT void Mix(int64_t rounds) {
  const int64_t start = Now();
  std::array<int64_t, 4> spent{};
  for (int64_t round = 0; round < rounds; ++round) {
    spent[0] += Timed(ComputeLong);
    spent[1] += Timed(SleepLong);
    for (int i = 0; i < 8; ++i) {
      spent[2] += Timed(ComputeShort);
      spent[3] += Timed(SleepShort);
    }
  }
  Print("ComputeLong", spent[0]);
  Print("SleepLong", spent[1]);
  Print("ComputeShort", spent[2]);
  Print("SleepShort", spent[3]);
  dprintf(STDOUT_FILENO, "elapsed:%d %lld\n", gettid(), static_cast<long long>(Now() - start));
}

void MixOnTwoThreads(int64_t rounds) {
  std::thread first(Mix, rounds);
  std::thread second(Mix, rounds);
  first.join();
  second.join();
}

void TinySleepsAndOneLong(int64_t) {
  int64_t tiny = 0;
  for (int i = 0; i < 5000; ++i) {
    tiny += Timed(SleepShort);
    if (i == 2500) Print("Stall", Timed(Stall));
  }
  Print("SleepShort", tiny);
}

DISTINCT void NeverWakes() {
  Print("line", __LINE__ + 1);
  pause();
}

void Stuck(int64_t) {
  std::thread(NeverWakes).detach();
  Sleep(600'000 * kMs);
}

DISTINCT void Spinner(int cpu, int64_t ms) {
  Pin(cpu);
  Spin(ms * kMs);
  dprintf(STDOUT_FILENO, "cpu:%d %lld\n", gettid(),
          static_cast<long long>(Now(CLOCK_THREAD_CPUTIME_ID)));
}

void TwoSpinnersOnOneCpu(int64_t ms) {
  const int cpu = sched_getcpu();
  Pin(cpu);
  std::thread first(Spinner, cpu, ms);
  std::thread second(Spinner, cpu, ms);
  first.join();
  second.join();
}

void SpinOnCpuOne(int64_t ms) { Spinner(1, ms); }

// The sleeper's CPU is changed while it sleeps.
void MovedSleeper(int64_t) {
  std::thread sleeper([] { Print("Stall", Timed(Stall)); });
  for (int turn = 0; turn < 10; ++turn) {
    cpu_set_t one{};
    CPU_SET(turn % std::thread::hardware_concurrency(), &one);
    pthread_setaffinity_np(sleeper.native_handle(), sizeof(one), &one);
    Sleep(50 * kMs);
  }
  sleeper.join();
}

DISTINCT void OnTheBeat(int64_t until) {
  while (Now() < until) asm volatile("");
}
DISTINCT void OffTheBeat(int64_t until) {
  while (Now() < until) asm volatile("");
}

// Always busy, and in OnTheBeat for the first tenth of every period.
void Periodic(int64_t period) {
  int64_t on = 0;
  int64_t off = 0;
  for (const int64_t end = Now() + 3000 * kMs; Now() < end;) {
    const int64_t beat = Now() / period * period;
    on += Timed([&] { OnTheBeat(beat + period / 10); });
    off += Timed([&] { OffTheBeat(beat + period); });
  }
  Print("OnTheBeat", on);
  Print("OffTheBeat", off);
}

// Each number takes another path of calls to the same sleep.
DISTINCT void Left(int bits, int depth);
DISTINCT void Right(int bits, int depth);
__attribute__((always_inline)) inline void Branch(int bits, int depth) {
  if (depth == 0) return SleepShort();
  ((bits & 1) != 0 ? Left : Right)(bits >> 1, depth - 1);
}
void Left(int bits, int depth) { Branch(bits, depth); }
void Right(int bits, int depth) { Branch(bits, depth); }

void ManyPaths(int64_t count) {
  Print("Left", Timed([&] {
          for (int path = 0; path < count; ++path) Left(path, 15);
        }));
}

DISTINCT void NapLong() { Sleep(75 * kMs); }
DISTINCT void NapShort() { Sleep(25 * kMs); }

DISTINCT void DeepWaker(int64_t end) {
  std::array<char, 60 << 10> ballast;
  ballast.fill(1);
  asm volatile("" : : "r"(ballast.data()) : "memory");
  int64_t long_ns = 0;
  int64_t short_ns = 0;
  while (Now() < end) {
    long_ns += Timed(NapLong);
    short_ns += Timed(NapShort);
  }
  Print("NapLong", long_ns);
  Print("NapShort", short_ns);
}

// 500 threads with 60 KB stacks, each waking 20 times a second.
void Crowd(int64_t ms) {
  std::vector<std::jthread> threads(500);
  for (std::jthread& thread : threads) thread = std::jthread(DeepWaker, Now() + ms * kMs);
}

DISTINCT void StallWithOthers(pthread_barrier_t* barrier) {
  std::array<volatile char, 30 << 10> locals{};
  Print("StallWithOthers", Timed([&] { pthread_barrier_wait(barrier); }) + locals[0]);
}

// All wake at once, with more stack than the ring holds.
void Herd(int64_t ms) {
  constexpr int kThreads = 500;
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, kThreads + 1);
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread(StallWithOthers, &barrier);
    Sleep(kMs);
  }
  Sleep(ms * kMs);
  pthread_barrier_wait(&barrier);
}

DISTINCT void NapAfterWork(std::atomic<bool>& asleep) {
  Spin(8 * kMs, CLOCK_THREAD_CPUTIME_ID);
  asleep = true;
  Sleep(500 * kMs);
  Print("asked", 500 * kMs);
}

// Each is moved just as it falls asleep, having had more than its share of a busy CPU.
void MovedNappers(int64_t rounds) {
  std::array<std::atomic<bool>, 16> asleep{};
  std::atomic<size_t> awake = asleep.size();
  const std::jthread hog([&] {
    while (awake != 0) Spin(kMs);
  });
  std::vector<std::jthread> nappers;
  nappers.reserve(std::size(asleep));
  for (std::atomic<bool>& flag : asleep) {
    nappers.emplace_back([&] {
      pthread_setname_np(pthread_self(), "napper");
      for (int64_t round = 0; round < rounds; ++round) NapAfterWork(flag);
      --awake;
    });
  }
  for (int turn = 0; awake != 0; ++turn) {
    Sleep(100 * kUs);
    for (size_t i = 0; i < asleep.size(); ++i) {
      cpu_set_t one{};
      CPU_SET(turn % std::thread::hardware_concurrency(), &one);
      if (asleep[i].exchange(false))
        pthread_setaffinity_np(nappers[i].native_handle(), sizeof(one), &one);
    }
  }
}

void IdleThreads(int64_t count) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 64 << 10);
  for (int64_t i = 0; i < count; ++i) {
    pthread_t thread{};
    Check(pthread_create(
              &thread, &small,
              [](void*) -> void* {
                while (true) pause();
              },
              nullptr) == 0);
  }
  Print("ready", 1);
  pause();
}

int main(int argc, char** argv) {
  return RunMode(argc, argv,
                 {{"mix", MixOnTwoThreads},
                  {"stall", TinySleepsAndOneLong},
                  {"stuck", Stuck},
                  {"spinners", TwoSpinnersOnOneCpu},
                  {"spin-on-one", SpinOnCpuOne},
                  {"moved", MovedSleeper},
                  {"periodic", Periodic},
                  {"paths", ManyPaths},
                  {"crowd", Crowd},
                  {"herd", Herd},
                  {"moved-nappers", MovedNappers},
                  {"idle", IdleThreads}});
}
