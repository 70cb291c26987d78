// How large a capture's buffers in the kernel are. docs/capture.md has them for a large machine.
#pragma once

#include <cstdint>

#include "daemon/capture/options.h"

namespace perfd {

// So many CPUs share a ring, and its lock.
inline constexpr int kCpusPerRing = 32;

struct BufferSizes {
  uint32_t rings = 0;
  uint32_t ring_bytes = 0;   // of each
  uint32_t log_entries = 0;  // of each CPU's wake-up log
};
BufferSizes SizeBuffers(const CaptureOptions& options, int possible_cpus, int online_cpus);

}  // namespace perfd
