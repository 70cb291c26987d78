#include "daemon/capture/buffer_sizes.h"

#include <algorithm>
#include <bit>

namespace perfd {
namespace {

// Room for about a second of ordinary stacks, and always for a few of the largest.
uint32_t RingBytes(const CaptureOptions& options, int cpus_per_ring, uint32_t rings) {
  constexpr int64_t kTypicalRecordBytes = 4 << 10;
  constexpr uint32_t kInAll = 64 << 20;
  const int64_t wanted = int64_t{cpus_per_ring} * options.frequency_hz * kTypicalRecordBytes;
  const int64_t least = options.continuous ? 2 << 20 : 8 << 20;
  const int64_t most = std::max(std::bit_floor(kInAll / rings), 2U << 20);
  return std::bit_ceil<uint64_t>(
      std::max(std::min(std::max(wanted, least), most), 8 * options.max_stack_bytes));
}

// The session reads the log ten times a second, so the most is 300,000 switches a second on a CPU.
uint32_t LogEntries(int cpus) {
  constexpr uint32_t kInAll = 1 << 19;
  return std::clamp(std::bit_floor(kInAll / cpus), 1U << 11, 1U << 15);
}

}  // namespace

BufferSizes SizeBuffers(const CaptureOptions& options, int possible_cpus, int online_cpus) {
  // A virtual machine may have room for hundreds of CPUs that it will never get.
  const uint32_t rings = (online_cpus + kCpusPerRing - 1) / kCpusPerRing;
  return {rings, RingBytes(options, std::min(online_cpus, kCpusPerRing), rings),
          options.logs_wakeups() ? LogEntries(possible_cpus) : 0};
}

}  // namespace perfd
