#include "daemon/process/target_memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <cstring>

namespace perfd {

bool TargetMemory::Read(uint64_t address, std::span<char> to) {
  const size_t cost = std::max(to.size(), kBlockBytes);
  if (cost > allowance_bytes_ || address < kBlockBytes) return false;
  allowance_bytes_ -= cost;
  return Fetch(address, to);
}

std::string TargetMemory::Bytes(uint64_t address, uint64_t count, size_t most) {
  if (count > std::min(most, allowance_bytes_)) return {};
  std::string bytes(count, '\0');
  return Read(address, bytes) ? bytes : std::string();
}

// In pieces, since the page after its end may not be there.
std::string TargetMemory::Text(uint64_t address, size_t most) {
  constexpr size_t kPieceBytes = 64;
  std::string text;
  while (text.size() < most) {
    const uint64_t at = address + text.size();
    const std::string piece = Bytes(at, kPieceBytes - at % kPieceBytes, kPieceBytes);
    if (piece.empty()) break;
    const size_t end = piece.find('\0');
    text.append(piece, 0, end);
    if (end != piece.npos) return text;
  }
  return {};
}

bool ProcessMemory::FetchAfresh(uint64_t address, std::span<char> to) const {
  const iovec ours{to.data(), to.size()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const iovec theirs{reinterpret_cast<void*>(address), to.size()};
  return process_vm_readv(tid_, &ours, 1, &theirs, 1, 0) == std::ssize(to);
}

bool ProcessMemory::Fetch(uint64_t address, std::span<char> to) {
  const uint64_t within = address % kBlockBytes;
  if (within + to.size() > kBlockBytes) return FetchAfresh(address, to);
  const size_t slot = address / kBlockBytes % kBlocks;
  if (starts_[slot] != address - within) {
    starts_[slot] = 0;
    if (!FetchAfresh(address - within, blocks_[slot])) return false;
    starts_[slot] = address - within;
  }
  std::copy_n(blocks_[slot].data() + within, to.size(), to.data());
  return true;
}

}  // namespace perfd
