// usage: shapes MODE [FUNCTION=PERCENT]. Parallel jobs; FUNCTION takes PERCENT% less time.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <barrier>
#include <cstdio>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "burn.h"
#include "queue.h"

std::string faster_function;
double faster_share = 1;

#define STEP(name) \
  NOINLINE void name(double ms) { BURN_MS(faster_function == #name ? ms * faster_share : ms); }

STEP(LoadInput)
STEP(SortLeft)
STEP(SortRight)
STEP(SolveFluid)
STEP(SolveSolid)
STEP(DecodeFrame)
STEP(EncodeFrame)
STEP(PrepareEntry)
STEP(UpdateTable)
STEP(SmallTask)
STEP(LargeTask)
STEP(SweepCache)

// Runs each on a new thread, and waits for both.
void Both(const std::function<void()>& first, const std::function<void()>& second) {
  std::jthread one(first), other(second);
}

void ForkJoin(double left_ms, double right_ms) {
  LoadInput(200);
  Both([&] { SortLeft(left_ms); }, [&] { SortRight(right_ms); });
}

// The threads' times are exchanged in every `swap_every`th round, or never if that is 0.
void Rounds(double fluid_ms, double solid_ms, int swap_every) {
  std::barrier barrier(2);
  const auto solve = [&](void (*step)(double), double usual_ms, double swapped_ms) {
    for (int round = 1; round <= 60; ++round) {
      step(swap_every != 0 && round % swap_every == 0 ? swapped_ms : usual_ms);
      barrier.arrive_and_wait();
    }
  };
  Both([&] { solve(SolveFluid, fluid_ms, solid_ms); },
       [&] { solve(SolveSolid, solid_ms, fluid_ms); });
}

void QueuedStages() {
  Queue<int> frames(4);
  Both(
      [&] {
        for (int frame = 0; frame < 200; ++frame) {
          DecodeFrame(2);
          frames.Push(frame);
        }
        frames.Close();
      },
      [&] {
        while (frames.Pop()) EncodeFrame(6);
      });
}

void PipedStages() {
  static char frame[16384];  // A pipe holds four.
  int ends[2];
  if (pipe(ends) != 0) _exit(1);
  if (fork() == 0) {
    close(ends[1]);
    FILE* input = fdopen(ends[0], "r");
    while (fread(frame, sizeof frame, 1, input) == 1) EncodeFrame(6);
    _exit(0);
  }
  for (int i = 0; i < 200; ++i) {
    DecodeFrame(4);
    if (write(ends[1], frame, sizeof frame) != sizeof frame) _exit(1);
  }
  close(ends[1]);
  wait(nullptr);
}

void Locked(int entries, double outside_ms, double inside_ms) {
  std::mutex table;
  const auto work = [&] {
    for (int i = 0; i < entries; ++i) {
      PrepareEntry(outside_ms);
      std::lock_guard lock(table);
      UpdateTable(inside_ms);
    }
  };
  Both(work, work);
}

// Every `large_every`th task is large, from the first on.
void Pool(int count, int large_every, double large_ms) {
  Queue<int> tasks(count);
  for (int task = 0; task < count; ++task) tasks.Push(task);
  tasks.Close();
  const auto work = [&] {
    while (auto task = tasks.Pop()) *task % large_every == 0 ? LargeTask(large_ms) : SmallTask(10);
  };
  Both(work, work);
}

void Background() {
  std::atomic<bool> stop = false;
  std::jthread sweeper([&] {
    while (!stop) SweepCache(4);
  });
  for (int i = 0; i < 20; ++i) {
    LoadInput(20);
    usleep(40000);
  }
  stop = true;
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> modes = {
      {"uneven_halves", [] { ForkJoin(1000, 350); }},
      {"close_halves", [] { ForkJoin(1000, 750); }},
      {"steady_rounds", [] { Rounds(20, 7, 0); }},
      {"swapping_rounds", [] { Rounds(20, 8, 2); }},
      {"queued_stages", QueuedStages},
      {"piped_stages", PipedStages},
      {"long_hold", [] { Locked(150, 1, 4); }},
      {"short_hold", [] { Locked(200, 4, 2); }},
      {"mixed_tasks", [] { Pool(120, 3, 40); }},
      {"one_long_task", [] { Pool(80, 80, 1200); }},
      {"background", Background},
  };
  if (argc < 2 || !modes.contains(argv[1])) return 2;
  if (argc > 2) {
    const std::string change = argv[2];
    const size_t equals = change.find('=');
    faster_function = change.substr(0, equals);
    faster_share = 1 - std::stod(change.substr(equals + 1)) / 100;
  }
  modes.at(argv[1])();
}
