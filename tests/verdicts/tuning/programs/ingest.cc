// Four producers fill a bounded queue, which one slow consumer empties.
#include <thread>
#include <vector>

#include "burn.h"
#include "queue.h"

NOINLINE void ReadRecord() { BURN_MS(1); }
NOINLINE void IndexRecord() { BURN_MS(3); }

int main() {
  Queue<int> records(8);
  std::thread consumer([&] {
    while (records.Pop()) IndexRecord();
  });
  std::vector<std::thread> producers;
  for (int i = 0; i < 4; ++i) {
    producers.emplace_back([&] {
      for (int record = 0; record < 150; ++record) {
        ReadRecord();
        records.Push(record);
      }
    });
  }
  for (auto& producer : producers) producer.join();
  records.Close();
  consumer.join();
}
