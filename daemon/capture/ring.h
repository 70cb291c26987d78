// The reading end of the probes' ring buffer. Records are read in place. libbpf's reader will not
// do: the mappings that a record needs must be read after it is written, and before it is used.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/owner.h"
#include "base/status.h"

namespace perfd {

class Ring {
 public:
  static absl::StatusOr<Ring> Open(int map_fd, size_t ring_bytes, size_t largest_record_bytes);

  // How far the probes have reserved.
  uint64_t End() const;

  // The next record before `end`. Empty if there is none, or if a probe is still writing it. The
  // record before it is given back to the probes.
  std::span<const std::byte> Next(uint64_t end);

  bool Reached(uint64_t end) const { return position_ >= end; }

 private:
  Ring(UniqueMapping consumer, UniqueMapping producer, size_t ring_bytes)
      : consumer_(std::move(consumer)), producer_(std::move(producer)), mask_(ring_bytes - 1) {}

  UniqueMapping consumer_;  // a page with our position
  UniqueMapping producer_;  // a page with theirs, then the data, whose start repeats after its end
  uint64_t mask_;
  uint64_t position_ = 0;
};

}  // namespace perfd
