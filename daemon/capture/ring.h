// The reading end of the probes' ring buffers (bpf/ring.h). Records are read in place. libbpf's
// reader will not do: the mappings that a record needs must be read after it is written, and before
// it is used.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/owner.h"
#include "base/status.h"

namespace perfd {

class Ring {
 public:
  static absl::StatusOr<Ring> Open(int map_fd, size_t ring_bytes, size_t largest_record_bytes);

  // Notes how far the probes have reserved. Nothing past that is read.
  void Mark();
  bool Reached() const { return position_ >= mark_; }

  // The next record. Empty if there is none, or if a probe is still writing it. The records before
  // it are given back to the probes.
  std::span<const std::byte> Front();
  void Pop(size_t record_bytes);

 private:
  Ring(UniqueMapping consumer, UniqueMapping producer, size_t ring_bytes)
      : consumer_(std::move(consumer)), producer_(std::move(producer)), mask_(ring_bytes - 1) {}

  UniqueMapping consumer_;  // a page with our position
  UniqueMapping producer_;  // a page with theirs, then the data, whose start repeats after its end
  uint64_t mask_;
  uint64_t position_ = 0;
  uint64_t mark_ = 0;
};

// Gives the records of all the rings so that one which was written before another was begun comes
// first.
class Rings {
 public:
  explicit Rings(std::vector<Ring> rings) : rings_(std::move(rings)) {}

  // Only what has been written by now is read, until the next call. `now_ns` is from just before.
  void Mark(int64_t now_ns);
  // Empty if there is none, or if a probe is still writing. It is valid until the next call.
  std::span<const std::byte> Next();
  // Whether Next last came back empty because of a probe.
  bool awaits_writer() const { return awaits_writer_; }

 private:
  std::vector<Ring> rings_;
  int64_t mark_ns_ = 0;
  bool awaits_writer_ = false;
};

}  // namespace perfd
