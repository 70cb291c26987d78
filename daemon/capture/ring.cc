#include "daemon/capture/ring.h"

#include <linux/bpf.h>

#include <cstring>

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

void Ring::Mark() { mark_ = LoadAcquire<uint64_t>(producer_.get()); }

std::span<const std::byte> Ring::Front() {
  while (true) {
    __atomic_store_n(reinterpret_cast<uint64_t*>(consumer_.get()), position_, __ATOMIC_RELEASE);
    if (Reached()) return {};
    const std::byte* header = producer_.get() + kRingPageBytes + (position_ & mask_);
    const auto word = LoadAcquire<uint32_t>(header);
    if ((word & BPF_RINGBUF_BUSY_BIT) != 0) return {};
    const uint32_t bytes = word & ~BPF_RINGBUF_DISCARD_BIT;
    if (word == bytes) return {header + BPF_RINGBUF_HDR_SZ, bytes};
    Pop(bytes);
  }
}

void Ring::Pop(size_t record_bytes) {
  position_ += (BPF_RINGBUF_HDR_SZ + record_bytes + 7) / 8 * 8;
}

void Rings::Mark(int64_t now_ns) {
  mark_ns_ = now_ns;
  for (Ring& ring : rings_) ring.Mark();
}

// A record with a later time than the mark's may follow from one that its ring's mark just missed.
// And one that is still being written may hide one that the other rings' records follow from.
std::span<const std::byte> Rings::Next() {
  const size_t stamp_bytes = rings_.size() > 1 ? sizeof(int64_t) : 0;
  Ring* earliest = nullptr;
  std::span<const std::byte> record;
  int64_t earliest_ns = mark_ns_;
  for (Ring& ring : rings_) {
    const std::span<const std::byte> front = ring.Front();
    awaits_writer_ = front.empty() && !ring.Reached();
    if (awaits_writer_) return {};
    if (front.empty()) continue;
    int64_t stamp_ns = 0;
    std::memcpy(&stamp_ns, front.last(stamp_bytes).data(), stamp_bytes);
    if (stamp_ns > earliest_ns) continue;
    earliest = &ring;
    earliest_ns = stamp_ns;
    record = front;
  }
  if (earliest == nullptr) return {};
  earliest->Pop(record.size());
  return record.first(record.size() - stamp_bytes);
}

}  // namespace perfd
