// What workloads share. They print their own clocks as "NAME NUMBER" lines, for tests to compare.
#pragma once

#include <sched.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <initializer_list>
#include <string_view>

// A function that keeps its own frame and name.
#ifdef __clang__
#define DISTINCT __attribute__((noinline))
#else
#define DISTINCT __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

constexpr int64_t kUs = 1000;
constexpr int64_t kMs = 1000 * kUs;

inline int64_t Now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1000 * kMs + now.tv_nsec;
}

inline void Print(const char* name, int64_t value) {
  dprintf(STDOUT_FILENO, "%s %lld\n", name, static_cast<long long>(value));
}

inline void Check(bool succeeded) {
  if (succeeded) return;
  perror("workload");
  _exit(1);
}

__attribute__((always_inline)) inline void Spin(int64_t ns, clockid_t clock = CLOCK_MONOTONIC) {
  for (const int64_t end = Now(clock) + ns; Now(clock) < end;) {
    for (int i = 0; i < 2000; ++i) asm volatile("");
  }
}

__attribute__((always_inline)) inline void Sleep(int64_t ns) {
  const timespec length{ns / (1000 * kMs), ns % (1000 * kMs)};
  nanosleep(&length, nullptr);
}

template <class Work>
__attribute__((always_inline)) inline int64_t Timed(Work work) {
  const int64_t start = Now();
  work();
  return Now() - start;
}

inline void Pin(int cpu) {
  cpu_set_t one{};
  CPU_SET(cpu, &one);
  Check(sched_setaffinity(0, sizeof(one), &one) == 0);
}

struct Mode {
  std::string_view name;
  void (*run)(int64_t argument);
};

// Runs `PROGRAM MODE [NUMBER]`.
inline int RunMode(int argc, char** argv, std::initializer_list<Mode> modes) {
  for (const Mode& mode : modes) {
    if (argc < 2 || mode.name != argv[1]) continue;
    mode.run(argc > 2 ? atoll(argv[2]) : 0);
    return 0;
  }
  fprintf(stderr, "usage: %s MODE [NUMBER]\n", argv[0]);
  return 2;
}
