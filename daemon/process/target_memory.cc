#include "daemon/process/target_memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "daemon/process/snapshot.h"

namespace perfd {

bool TargetMemory::Read(uint64_t address, std::span<char> to) {
  const size_t cost = std::max(to.size(), kBlockBytes);
  if (cost > allowance_bytes_ || address < kBlockBytes) return false;
  allowance_bytes_ -= cost;
  return Fetch(address, to);
}

void TargetMemory::ReadAll(std::span<const Piece> pieces) {
  size_t cost = 0;
  for (const Piece& piece : pieces) {
    std::ranges::fill(piece.to, 0);
    cost += std::max(piece.to.size(), kBlockBytes);
  }
  if (cost > allowance_bytes_) return;
  allowance_bytes_ -= cost;
  FetchAll(pieces);
}

void TargetMemory::FetchAll(std::span<const Piece> pieces) {
  for (const Piece& piece : pieces) Fetch(piece.address, piece.to);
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

// The call stops at the first page that it cannot read.
void ProcessMemory::FetchEach(std::span<const Piece> pieces) const {
  constexpr size_t kMostInCall = 128;
  std::array<iovec, kMostInCall> ours;
  std::array<iovec, kMostInCall> theirs;
  while (!pieces.empty()) {
    const size_t count = std::min(pieces.size(), kMostInCall);
    for (size_t i = 0; i < count; ++i) {
      ours[i] = {pieces[i].to.data(), pieces[i].to.size()};
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      theirs[i] = {reinterpret_cast<void*>(pieces[i].address), pieces[i].to.size()};
    }
    ssize_t left = process_vm_readv(tid_, ours.data(), count, theirs.data(), count, 0);
    if (left < 0 && errno != EFAULT) return;
    left = std::max<ssize_t>(left, 0);
    size_t done = 0;
    while (done < count && left >= 0) left -= std::ssize(pieces[done++].to);
    pieces = pieces.subspan(done);
  }
}

// The kernel takes a microsecond to find each piece's page, and a tenth of that to copy a kilobyte.
// So pieces that follow closely are read as one run.
void ProcessMemory::FetchAll(std::span<const Piece> pieces) {
  constexpr uint64_t kLargestGapBytes = 1024;
  struct Run {
    uint64_t address, size_bytes, offset;
  };
  std::vector<Run> runs;
  std::vector<uint64_t> offsets;  // of each piece, in the copy
  size_t size_bytes = 0;
  for (const Piece& piece : pieces) {
    if (piece.address < kBlockBytes) continue;
    if (runs.empty() ||
        piece.address - runs.back().address > runs.back().size_bytes + kLargestGapBytes) {
      runs.push_back({piece.address, 0, size_bytes});
    }
    Run& run = runs.back();
    run.size_bytes = std::max(run.size_bytes, piece.address - run.address + piece.to.size());
    size_bytes = run.offset + run.size_bytes;
    offsets.push_back(run.offset + piece.address - run.address);
  }
  std::vector<char> copy(size_bytes);
  std::vector<Piece> merged;
  merged.reserve(runs.size());
  for (const Run& run : runs)
    merged.push_back({run.address, {copy.data() + run.offset, run.size_bytes}});
  FetchEach(merged);
  auto offset = offsets.begin();
  for (const Piece& piece : pieces) {
    if (piece.address >= kBlockBytes)
      std::copy_n(copy.data() + *offset++, piece.to.size(), piece.to.data());
  }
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

// /proc costs as much as the rest of a small round of reads. The start of the main stack is where
// no other program's is, and has pointers to its arguments.
bool ProgramCheck::StillRuns(int32_t tid) {
  const auto words = ProcessMemory(tid).At<StackStart>(start_stack_);
  if (words != StackStart{} && words == known_) return true;
  const bool runs = perfd::StillRuns(tid, start_stack_);
  if (runs) known_ = words;
  return runs;
}

}  // namespace perfd
