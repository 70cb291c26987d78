// Eight importers share a catalog, whose every insertion sorts it again under its lock.
#include <algorithm>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include "work.h"

class Catalog {
 public:
  PLANTED void Insert(unsigned key) {
    std::lock_guard lock(mutex_);
    keys_[key % keys_.size()] = key;
    RebuildIndex();
  }

 private:
  PLANTED void RebuildIndex() {
    std::shuffle(keys_.begin(), keys_.end(), random_);
    std::sort(keys_.begin(), keys_.end());
  }

  std::mutex mutex_;
  std::minstd_rand random_;
  std::vector<unsigned> keys_ = [] {
    std::vector<unsigned> keys(120000);
    std::generate(keys.begin(), keys.end(), std::minstd_rand());
    return keys;
  }();
};

PLANTED void DecodeRow() { SPIN_MS(2); }

int main() {
  Catalog catalog;
  std::vector<std::jthread> importers;
  for (unsigned i = 0; i < 8; i++) {
    importers.emplace_back([&catalog, i] {
      for (unsigned row = 0; row < 16; row++) {
        DecodeRow();
        catalog.Insert(i * 1000 + row);
      }
    });
  }
}
