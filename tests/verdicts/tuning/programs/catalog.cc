// A service of eight threads, which hold one mutex during the slow part of each request.
#include <mutex>
#include <thread>
#include <vector>

#include "burn.h"

std::mutex catalog_mutex;

NOINLINE void ParseRequest() { BURN_MS(0.7); }
NOINLINE void RebuildIndex() { BURN_MS(2); }

NOINLINE void Serve() {
  for (;;) {
    ParseRequest();
    std::lock_guard lock(catalog_mutex);
    RebuildIndex();
  }
}

int main() {
  std::vector<std::thread> workers;
  for (int i = 0; i < 8; ++i) workers.emplace_back(Serve);
  for (auto& worker : workers) worker.join();
}
