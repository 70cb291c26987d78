// Memory whose holders are known. Each argument is a scene, and `churn` frees all that it takes.
// It prints "FUNCTION BYTES" for what each function should hold at the end.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kPage = 4096, kMegabyte = 1 << 20 };

#pragma GCC diagnostic ignored "-Wattributes"  // clang-tidy does not know noipa
#define APART __attribute__((noipa))
#define FILL(name)                                             \
  APART static char* name(char* bytes, size_t size) {          \
    for (size_t at = 0; at < size; at += kPage) bytes[at] = 1; \
    return bytes;                                              \
  }
FILL(leak)
FILL(churn)
FILL(in_child)
FILL(rewrite)

static size_t Megabytes(size_t count) { return count * kMegabyte; }
static void Report(const char* function, size_t bytes) { dprintf(1, "%s %zu\n", function, bytes); }

static char* Map(size_t size, int flags) {
  char* bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
  if (bytes == MAP_FAILED) abort();
  return bytes;
}

APART static char* leak_block(size_t size) { return (char*)memset(malloc(size), 1, size) + size; }

static void Heap(void) {
  for (int round = 0; round < 40; ++round) {
    free(churn(malloc(Megabytes(40)), Megabytes(40)));
    for (int i = 0; i < 1000; ++i) leak_block(10000);
  }
  Report("leak", 40 * 1000 * 10000);
}

// The leak takes other addresses, so that only a look can show the release.
static void Unmapped(void) {
  char* kept = Map(Megabytes(200), MAP_PRIVATE);
  munmap(churn(Map(Megabytes(150), MAP_PRIVATE), Megabytes(150)), Megabytes(150));
  leak(kept, Megabytes(200));
  Report("leak", Megabytes(200));
}

static void Advised(void) {
  char* area = leak(Map(Megabytes(100), MAP_PRIVATE), Megabytes(100));
  char* given_back = churn(Map(Megabytes(100), MAP_PRIVATE), Megabytes(100));
  madvise(given_back, Megabytes(100), MADV_DONTNEED);
  madvise(area, Megabytes(50), MADV_DONTNEED);
  for (size_t at = 0; at < Megabytes(100); at += kPage) *(volatile char*)(given_back + at);
  leak(Map(Megabytes(200), MAP_PRIVATE), Megabytes(200));
  Report("leak", Megabytes(250));
}

static void Break(void) {
  churn(sbrk(Megabytes(150)), Megabytes(150));
  sbrk(-(long)Megabytes(150));
  leak(Map(Megabytes(200), MAP_PRIVATE), Megabytes(200));
  Report("leak", Megabytes(200));
}

// Both functions start each buffer at the same address, and it moves whenever it grows.
static char* Grow(char* (*fill)(char*, size_t), char* start, size_t megabytes) {
  char* buffer = mmap(start, kMegabyte, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  fill(buffer, kMegabyte);
  for (size_t size = kMegabyte; size < Megabytes(megabytes); size *= 2) {
    buffer =
        mremap(buffer, size, 2 * size, MREMAP_MAYMOVE | MREMAP_FIXED, Map(2 * size, MAP_PRIVATE));
    fill(buffer + size, size);
  }
  return buffer;
}

static void Remapped(void) {
  for (int round = 0; round < 16; ++round) {
    char* start = (char*)0x200000000 + Megabytes(round);
    munmap(Grow(churn, start, 8), Megabytes(8));
    char* kept = Grow(leak, start, 16);
    mremap(kept, Megabytes(16), Megabytes(16), MREMAP_MAYMOVE | MREMAP_FIXED,
           Map(Megabytes(16), MAP_PRIVATE));
  }
  usleep(200000);  // a move is known only from a look at the living process
  leak(Map(Megabytes(20), MAP_PRIVATE), Megabytes(20));
  Report("leak", Megabytes(276));
}

static void Forked(void) {
  char* shared = leak(Map(Megabytes(200), MAP_PRIVATE), Megabytes(200));
  if (fork() == 0) {
    in_child(shared, Megabytes(50));
    in_child(Map(Megabytes(50), MAP_PRIVATE), Megabytes(50));
    usleep(400000);
    _exit(0);
  }
  usleep(150000);
  rewrite(shared, Megabytes(100));
  wait(NULL);
  Report("leak", Megabytes(200));
  Report("in_child", Megabytes(100));
}

static char* MapHuge(size_t size) {
  char* bytes = Map(size, MAP_PRIVATE);
  madvise(bytes, size, MADV_HUGEPAGE);
  return bytes;
}

static void Huge(void) {
  for (int round = 0; round < 10; ++round) {
    munmap(churn(MapHuge(Megabytes(20)), Megabytes(20)), Megabytes(20));
    leak(MapHuge(Megabytes(30)), Megabytes(30));
  }
  Report("leak", Megabytes(300));
}

APART static void read_into(char* bytes, size_t size) {
  if (read(open("/dev/urandom", O_RDONLY), bytes, size) != (ssize_t)size) abort();
  Report("read_into", size);
}

APART static void populate(size_t size) {
  if (!mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0)) abort();
}

static void OtherWays(void) {
  read_into(Map(Megabytes(60), MAP_PRIVATE), Megabytes(60));
  leak(Map(Megabytes(100), MAP_SHARED), Megabytes(100));
  populate(Megabytes(160));
  usleep(20000);
  Report("leak", Megabytes(100));
}

// More churn than the budget allows to be sampled, and then a leak that is over in a moment.
static void Late(void) {
  for (int round = 0; round < 400; ++round) {
    munmap(churn(Map(Megabytes(8), MAP_PRIVATE), Megabytes(8)), Megabytes(8));
  }
  leak(Map(Megabytes(200), MAP_PRIVATE), Megabytes(200));
  Report("leak", Megabytes(200));
}

static void Steady(void) {
  for (int round = 0; round < 100; ++round) {
    munmap(churn(Map(Megabytes(5), MAP_PRIVATE), Megabytes(5)), Megabytes(5));
    leak(Map(Megabytes(2), MAP_PRIVATE), Megabytes(2));
    usleep(10000);
  }
  Report("leak", Megabytes(200));
}

static void Swapped(void) {
  char* area = churn(Map(Megabytes(60), MAP_PRIVATE), Megabytes(60));
  char* back = leak(Map(Megabytes(60), MAP_PRIVATE), Megabytes(60));
  if (madvise(area, Megabytes(60), MADV_PAGEOUT) || madvise(back, Megabytes(60), MADV_PAGEOUT))
    abort();
  sleep(2);
  rewrite(back, Megabytes(60));
  sleep(2);
  leak(Map(Megabytes(80), MAP_PRIVATE), Megabytes(80));
  sleep(1);
  Report("leak", Megabytes(140));
}

static void Forever(void) {
  for (;;) {
    munmap(churn(Map(Megabytes(4), MAP_PRIVATE), Megabytes(4)), Megabytes(4));
    leak(Map(Megabytes(8), MAP_PRIVATE), Megabytes(8));
    usleep(100000);
  }
}

static void Churning(void) {
  for (;;) munmap(churn(Map(Megabytes(64), MAP_PRIVATE), Megabytes(64)), Megabytes(64));
}

static void Earlier(void) { rewrite(Map(Megabytes(150), MAP_PRIVATE), Megabytes(150)); }

static void AwaitLine(void) {
  Report("ready", 0);
  if (getchar() == EOF) exit(0);
}

static double Seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

// For each line of input, faults 64 MB in and prints how long that took.
static void OnRequest(void) {
  while (getchar() != EOF) {
    const double start = Seconds();
    munmap(churn(Map(Megabytes(64), MAP_PRIVATE), Megabytes(64)), Megabytes(64));
    dprintf(1, "%f\n", Seconds() - start);
  }
}

APART static void migrate(int times) {
  for (int i = 0; i < times; ++i) {
    cpu_set_t one = {0};
    CPU_SET(i % 2, &one);
    sched_setaffinity(0, sizeof(one), &one);
  }
}

// Each page comes from the disk.
APART static void read_mapped(size_t size) {
  const int file = open("mapped", O_CREAT | O_RDWR | O_TRUNC, 0600);
  if (write(file, Map(size, MAP_PRIVATE), size) != (ssize_t)size || fsync(file) != 0) abort();
  posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
  char* bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
  madvise(bytes, size, MADV_RANDOM);
  for (size_t at = 0; at < size; at += kPage) *(volatile char*)(bytes + at);
}

static void Events(void) {
  char* area = Map(Megabytes(200), MAP_PRIVATE);
  madvise(area, Megabytes(200), MADV_NOHUGEPAGE);
  leak(area, Megabytes(150));
  churn(area + Megabytes(150), Megabytes(50));
  migrate(1000);
  read_mapped(Megabytes(4));
}

int main(int argc, char** argv) {
  const struct {
    const char* name;
    void (*run)(void);
  } scenes[] = {{"heap", Heap},         {"unmapped", Unmapped},
                {"advised", Advised},   {"break", Break},
                {"remapped", Remapped}, {"forked", Forked},
                {"huge", Huge},         {"other", OtherWays},
                {"steady", Steady},     {"swapped", Swapped},
                {"forever", Forever},   {"earlier", Earlier},
                {"await", AwaitLine},   {"on-request", OnRequest},
                {"events", Events},     {"churning", Churning},
                {"late", Late}};
  for (int word = 1; word < argc; ++word) {
    for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); ++i) {
      if (strcmp(argv[word], scenes[i].name) == 0) scenes[i].run();
    }
  }
  return 0;
}
