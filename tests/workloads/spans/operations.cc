// Operations that end in every way there is. Each mode prints the time that they took, as "inside".
#include <perfd/span.h>

#include <csetjmp>
#include <stdexcept>
#include <thread>

#include "tests/workloads/workload.h"

// Unlike DISTINCT, it may end in a tail call.
#define MAY_JUMP __attribute__((noinline))

template <class Operation>
void Repeat(int64_t count, Operation operation) {
  int64_t inside_ns = 0;
  for (int64_t i = 0; i < count; ++i) {
    inside_ns += Timed([&] { operation(i); });
    Sleep(kMs);
  }
  Print("inside", inside_ns);
}

namespace shop {
DISTINCT void Handle() {
  Spin(kMs);
  Sleep(2 * kMs);
}
}  // namespace shop

DISTINCT void Recurse(int depth) {
  Sleep(kMs);
  if (depth > 0) Recurse(depth - 1);
  Sleep(kMs);
}

DISTINCT void Throw() { throw std::runtime_error("planned"); }

// It catches one exception itself, and may let another out.
DISTINCT void Fail(bool escapes) {
  try {
    Throw();
  } catch (const std::runtime_error&) {
    Sleep(2 * kMs);
  }
  if (escapes) Throw();
}

jmp_buf escape;
DISTINCT void Leap(bool leaps) {
  Sleep(kMs);
  if (leaps) longjmp(escape, 1);
}

DISTINCT void Nap(int64_t ns) { Sleep(ns); }
void (*volatile nap_pointer)(int64_t) = Nap;
MAY_JUMP void JumpWithin(int64_t ms) { Nap(ms * kMs); }
MAY_JUMP void JumpToLibrary(int64_t ms) { usleep(ms * 1000); }
MAY_JUMP void JumpByPointer(int64_t ms) { nap_pointer(ms * kMs); }

DISTINCT void Leaf() { asm volatile(""); }
DISTINCT void Often(int64_t count) {
  for (int64_t i = 0; i < 3 * count; ++i) Leaf();
}
DISTINCT void Seldom(int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    Leaf();
    getppid();
  }
}

DISTINCT void Inside() { Spin(10 * kMs, CLOCK_THREAD_CPUTIME_ID); }
DISTINCT void Between() { Spin(30 * kMs, CLOCK_THREAD_CPUTIME_ID); }

DISTINCT void Compute(int64_t steps) {
  uint64_t state = 1;
  for (int64_t i = 0; i < steps; ++i) {
    state = state * 6364136223846793005 + 1;
    asm volatile("" : "+r"(state));
  }
}

void Exceptions(int64_t count) {
  Repeat(count, [](int64_t i) {
    try {
      Fail(i % 2 == 1);
    } catch (const std::runtime_error&) {
      Print("caught", 1);
    }
  });
}

DISTINCT void LeapOnce(int64_t i) {
  if (setjmp(escape) == 0) Leap(i % 2 == 0);
}

void TailCalls(int64_t count) {
  volatile int64_t ms = 3;
  Repeat(count, [&](int64_t) {
    JumpWithin(ms);
    JumpToLibrary(ms);
    JumpByPointer(ms);
  });
}

void Marks(int64_t count) {
  Repeat(count, [](int64_t i) {
    PERFD_SPAN_BEGIN("handed over", i);
    PERFD_SPAN_BEGIN("local", i);
    Sleep(kMs);
    PERFD_SPAN_END("local", i);
    std::thread([i] {
      Nap(2 * kMs);
      PERFD_SPAN_END("handed over", i);
    }).join();
  });
  PERFD_SPAN_BEGIN("never ended", 0);
  PERFD_SPAN_END("never begun", 0);
}

void Counts(int64_t count) {
  std::thread other(Often, count);
  Often(count);
  Seldom(count);
  other.join();
}

void Sparse(int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    Inside();
    Between();
  }
}

// For each number of steps on its input, prints the mean time of 200 operations.
void OnRequest(int64_t marked) {
  constexpr int kOperations = 200;
  for (long long steps = 0; scanf("%lld", &steps) == 1;) {
    Print("each", Timed([&] {
                    for (int i = 0; i < kOperations; ++i) {
                      if (marked != 0) PERFD_SPAN_BEGIN("compute", i);
                      Compute(steps);
                      if (marked != 0) PERFD_SPAN_END("compute", i);
                    }
                  }) / kOperations);
  }
}

int main(int argc, char** argv) {
  return RunMode(argc, argv,
                 {{"plain", [](int64_t n) { Repeat(n, [](int64_t) { shop::Handle(); }); }},
                  {"recursion", [](int64_t n) { Repeat(n, [](int64_t) { Recurse(2); }); }},
                  {"exceptions", Exceptions},
                  {"longjmp", [](int64_t n) { Repeat(n, LeapOnce); }},
                  {"tail-calls", TailCalls},
                  {"marks", Marks},
                  {"counts", Counts},
                  {"sparse", Sparse},
                  {"on-request", OnRequest}});
}
