// Feeds the ring's records to a Collector in order, and holds copies of those that must wait: for a
// file to be opened, or for its unwind rules. So the ring is emptied whatever else is slow. Not
// thread-safe.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "base/units.h"
#include "daemon/collect/collector.h"

namespace perfd {

class Backlog {
 public:
  // Past either limit the oldest record stops waiting, and its stack is cut where it is unknown.
  struct Limits {
    size_t bytes = 64 << 20;
    int64_t wait_ns = 30 * kSecond;
  };
  // Something to do between two records. It gives false to be called again later, if it may wait.
  using Step = std::function<bool(Patience)>;

  // `collector` must outlive this.
  Backlog(Collector& collector, Limits limits) : collector_(collector), limits_(limits) {}

  // Uses the record where it lies if it can, and otherwise holds it.
  void Consume(std::span<const std::byte> record);
  // Holds it in any case, which is quicker.
  void Hold(std::span<const std::byte> record);
  // Does the step after all the records so far.
  void Then(Step step);

  // Uses what has become ready. False if the monotonic deadline came first.
  bool CatchUp(int64_t deadline_ns);

  size_t bytes() const { return bytes_; }
  bool half_full() const { return bytes_ > limits_.bytes / 2; }

 private:
  struct Entry {
    size_t bytes() const { return sizeof(Entry) + record.size(); }

    std::vector<std::byte> record;  // or else a step
    Step step;
    int64_t held_ns = 0;
    bool ready = false;  // nothing that it needs was missing when it was last looked at
  };

  bool UseOldest(Patience patience);
  void LookAhead(int64_t deadline_ns);

  Collector& collector_;
  const Limits limits_;
  std::deque<Entry> entries_;
  size_t bytes_ = 0;
  int64_t moved_ns_ = 0;  // when the oldest entry became the oldest
};

}  // namespace perfd
