// Jobs whose use of cores and memory is known.
#include <sys/mman.h>
#include <sys/wait.h>

#include <thread>
#include <vector>

#include "tests/workloads/workload.h"

namespace {

constexpr size_t kMb = 1 << 20;

DISTINCT void ReadInputAlone(int64_t ns) { Spin(ns, CLOCK_THREAD_CPUTIME_ID); }
DISTINCT void SolveTogether(int64_t ns) { Spin(ns, CLOCK_THREAD_CPUTIME_ID); }

// 300 ms that one thread must do, and 600 ms that the threads share.
void Amdahl(int64_t threads) {
  ReadInputAlone(300 * kMs);
  std::vector<std::jthread> team;
  team.reserve(threads);
  for (int i = 0; i < threads; ++i) team.emplace_back(SolveTogether, 600 * kMs / threads);
}

DISTINCT void* FillCache(size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Check(memory != MAP_FAILED);
  for (size_t at = 0; at < bytes; at += 4096) static_cast<volatile char*>(memory)[at] = 1;
  return memory;
}

// One thread fills memory while another only computes.
void Grow(int64_t megabytes) {
  const std::jthread bystander(SolveTogether, 400 * kMs);
  Sleep(50 * kMs);
  void* cache = FillCache(megabytes * kMb);
  Sleep(100 * kMs);
  munmap(cache, megabytes * kMb);
}

// Three children hold this much each, at the same time.
void Hoard(int64_t megabytes) {
  int filled[2];
  Check(pipe(filled) == 0);
  for (int child = 0; child < 3; ++child) {
    if (fork() != 0) continue;
    FillCache(megabytes * kMb);
    close(filled[1]);
    char none = 0;
    Check(read(filled[0], &none, 1) == 0);
    Sleep(500 * kMs);
    _exit(0);
  }
  close(filled[1]);
  while (wait(nullptr) > 0) {
  }
}

void SpinThenSleep(int64_t ms) {
  Print("spun", Timed([&] { ReadInputAlone(ms * kMs); }));
  Print("slept", Timed([&] { Sleep(ms * kMs); }));
  Print("cpu", Now(CLOCK_PROCESS_CPUTIME_ID));
}

}  // namespace

int main(int argc, char** argv) {
  return RunMode(argc, argv,
                 {{"amdahl", Amdahl}, {"grow", Grow}, {"hoard", Hoard}, {"half", SpinThenSleep}});
}
