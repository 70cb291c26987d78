#pragma once

#include <cstdint>
#include <vector>

#include "bpf/records.h"

namespace perfd {

// Names a sampled fault for the whole capture.
enum class FaultId : uint64_t {};
inline FaultId FaultIdOf(const perfd_header& header) {
  return FaultId{header.time_ns ^ header.serial << 44};
}

// A change in what a sampled fault stands for. The time is monotonic.
struct PageChange {
  FaultId fault{};
  int64_t time_ns = 0;
  int64_t held_bytes = 0;
  int64_t touched_bytes = 0;
  int32_t pages = 0;  // that are followed. At 0, nothing more is heard of the fault.
};

struct PageChanges {
  bool followed = false;  // in this capture
  bool rough = false;     // faults went unsampled for part of this time
  std::vector<PageChange> rows;
};

}  // namespace perfd
