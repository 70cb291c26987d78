#include "daemon/capture/ring.h"

#include <linux/bpf.h>

#include "base/file.h"

namespace perfd {
namespace {

const size_t kRingPageBytes = getpagesize();

template <class T>
T LoadAcquire(const std::byte* address) {
  return __atomic_load_n(reinterpret_cast<const T*>(address), __ATOMIC_ACQUIRE);
}

}  // namespace

absl::StatusOr<Ring> Ring::Open(int map_fd, size_t ring_bytes, size_t largest_record_bytes) {
  PERFD_ASSIGN(UniqueMapping consumer, Map(map_fd, kRingPageBytes, PROT_READ | PROT_WRITE));
  const size_t bytes = kRingPageBytes + ring_bytes + std::min(largest_record_bytes, ring_bytes);
  PERFD_ASSIGN(UniqueMapping producer, Map(map_fd, bytes, PROT_READ, kRingPageBytes));
  return Ring(std::move(consumer), std::move(producer), ring_bytes);
}

uint64_t Ring::End() const { return LoadAcquire<uint64_t>(producer_.get()); }

std::span<const std::byte> Ring::Next(uint64_t end) {
  while (true) {
    __atomic_store_n(reinterpret_cast<uint64_t*>(consumer_.get()), position_, __ATOMIC_RELEASE);
    if (Reached(end)) return {};
    const std::byte* header = producer_.get() + kRingPageBytes + (position_ & mask_);
    const auto word = LoadAcquire<uint32_t>(header);
    if ((word & BPF_RINGBUF_BUSY_BIT) != 0) return {};
    const uint32_t bytes = word & ~BPF_RINGBUF_DISCARD_BIT;
    position_ += (BPF_RINGBUF_HDR_SZ + bytes + 7) & ~7U;
    if (word == bytes) return {header + BPF_RINGBUF_HDR_SZ, bytes};
  }
}

}  // namespace perfd
