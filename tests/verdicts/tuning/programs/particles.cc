// Eight busy threads, for a machine with fewer CPUs.
#include <thread>
#include <vector>

#include "burn.h"

NOINLINE void SeedCells() { BURN_MS(40); }
NOINLINE void IntegrateForces() { BURN_MS(400); }

int main() {
  std::vector<std::thread> workers;
  for (int i = 0; i < 8; ++i) {
    workers.emplace_back([] {
      SeedCells();
      IntegrateForces();
    });
  }
  for (auto& worker : workers) worker.join();
}
