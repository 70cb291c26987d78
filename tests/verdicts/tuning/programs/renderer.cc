// A pool of threads runs many short tasks and one long one.
#include <functional>
#include <thread>
#include <vector>

#include "burn.h"
#include "queue.h"

NOINLINE void DrawTile() { BURN_MS(10); }
NOINLINE void TraceCaustics() { BURN_MS(1500); }

int main() {
  Queue<std::function<void()>> tasks(100);
  std::vector<std::thread> pool;
  for (int i = 0; i < 3; ++i) {
    pool.emplace_back([&] {
      while (auto task = tasks.Pop()) (*task)();
    });
  }
  for (int i = 0; i < 80; ++i) tasks.Push(i == 30 ? TraceCaustics : DrawTile);
  tasks.Close();
  for (auto& thread : pool) thread.join();
}
