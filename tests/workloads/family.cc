// Processes that come, go and change.

#include <dlfcn.h>
#include <sys/wait.h>

#include <string>
#include <thread>

#include "tests/workloads/workload.h"

DISTINCT void Work(int64_t ms) { Spin(ms * kMs, CLOCK_THREAD_CPUTIME_ID); }

template <class Body>
__attribute__((always_inline)) inline void InChild(Body body) {
  const pid_t child = fork();
  if (child == 0) {
    body();
    _exit(0);
  }
  waitpid(child, nullptr, 0);
}

void Become(const char* mode, int64_t number) {
  execl("/proc/self/exe", "family", mode, std::to_string(number).c_str(), nullptr);
}

DISTINCT void Generations(int64_t left) {
  Work(20);
  if (left > 0) InChild([left] { Generations(left - 1); });
}

void ShortRuns(int64_t count) {
  for (int64_t run = 0; run < count; ++run) InChild([] { Become("work", 20); });
}

void TinyChildren(int64_t count) {
  for (int64_t run = 0; run < count; ++run) InChild([] {});
}

DISTINCT void BeforeExec() { Work(100); }

void ExecFromThread(int64_t) {
  std::thread([] {
    BeforeExec();
    Become("work", 100);
  }).join();
}

// Loads each library in turn, most likely at one address, and spins in it.
void Plugins(int64_t) {
  for (const char* path : {"./first.so", "./second.so"}) {
    void* library = dlopen(path, RTLD_NOW);
    Check(library != nullptr);
    void* entry = dlsym(library, "Enter");
    Print(path, Timed([entry] { reinterpret_cast<void (*)()>(entry)(); }));
    dlclose(library);
  }
}

// Loads ./library0.so and so on, then works.
void ManyLibraries(int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    Check(dlopen(("./library" + std::to_string(i) + ".so").c_str(), RTLD_NOW) != nullptr);
  }
  Work(300);
}

void Forever(int64_t) {
  Print("ready", 1);
  Work(600'000);
}

int main(int argc, char** argv) {
  return RunMode(argc, argv,
                 {{"work", Work},
                  {"generations", Generations},
                  {"short-runs", ShortRuns},
                  {"tiny-children", TinyChildren},
                  {"exec-from-thread", ExecFromThread},
                  {"plugins", Plugins},
                  {"libraries", ManyLibraries},
                  {"forever", Forever}});
}
