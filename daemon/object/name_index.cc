#include "daemon/object/name_index.h"

#include <sys/stat.h>
#include <zstd.h>

#include <algorithm>
#include <map>

#include "base/file.h"
#include "base/version.h"
#include "object/protocol/channel.h"

namespace perfd {
namespace {

constexpr uint64_t kIdentityPiece = UINT64_MAX;
// For one call of Find. Any number of offsets can share a long name.
constexpr int64_t kMostFoundBytes = 64 << 20;

struct PieceHead {
  uint64_t number = 0;
  uint64_t size_bytes = 0;
};

bool IsSound(const NameBlock& block) {
  bool sound = !block.rows.empty() && block.rows[0].begin == 0 &&
               std::ranges::is_sorted(block.rows, {}, &NameBlock::Row::begin);
  for (const NameBlock::Row& row : block.rows) {
    sound &= row.innermost == NameBlock::kNone || row.innermost < block.calls.size();
  }
  for (size_t place = 0; place < block.calls.size(); ++place) {
    const NameBlock::Call& call = block.calls[place];
    sound &= (call.caller == NameBlock::kNone || call.caller < place) &&
             std::max(call.function, call.file) < block.texts.size();
  }
  return sound;
}

// No frames once `room_bytes` is used up.
Location LocationIn(const NameBlock& block, uint64_t offset, int64_t& room_bytes) {
  const auto after =
      std::ranges::upper_bound(block.rows, offset % NameBlock::kBytes, {}, &NameBlock::Row::begin);
  Location location;
  for (uint32_t at = std::prev(after)->innermost; at != NameBlock::kNone;
       at = block.calls[at].caller) {
    const NameBlock::Call& call = block.calls[at];
    room_bytes -= int64_t{sizeof(SourceFrame)} + std::ssize(block.texts[call.function]) +
                  std::ssize(block.texts[call.file]);
    if (room_bytes < 0) return {};
    location.frames.push_back({block.texts[call.function], block.texts[call.file], call.line});
  }
  std::ranges::reverse(location.frames);
  return location;
}

}  // namespace

std::shared_ptr<NameIndex> NameIndex::Open(const std::string& path) {
  absl::StatusOr<UniqueFd> fd = perfd::Open(path, O_RDWR | O_NOFOLLOW);
  struct stat status {};
  if (!fd.ok() || fstat(fd->get(), &status) != 0) return nullptr;
  futimens(fd->get(), nullptr);  // the least recently used is the first to be removed
  std::shared_ptr<NameIndex> index(new NameIndex(*std::move(fd)));
  for (PieceHead head; pread(index->fd_.get(), &head, sizeof head, index->end_) == sizeof head;) {
    const int64_t begin = index->end_ + int64_t{sizeof head};
    if (head.size_bytes == 0 || head.size_bytes > static_cast<uint64_t>(status.st_size - begin))
      break;
    index->pieces_[head.number] = {begin, head.size_bytes};
    index->end_ = begin + static_cast<int64_t>(head.size_bytes);
  }
  index->identity_ = wire::Decode<Identity>(index->Read(kIdentityPiece)).value_or(Identity{});
  return index->identity_.release == Version() ? index : nullptr;
}

absl::StatusOr<std::shared_ptr<NameIndex>> NameIndex::Create(const std::string& path, uint64_t seed,
                                                             uint64_t digest) {
  unlink(path.c_str());  // another program's may be in use
  PERFD_ASSIGN(UniqueFd fd, perfd::Open(path, O_RDWR | O_CREAT | O_EXCL, 0600));
  std::shared_ptr<NameIndex> index(new NameIndex(std::move(fd)));
  index->identity_ = {std::string(Version()), seed, digest};
  PERFD_TRY(index->Append(kIdentityPiece, wire::Encode(index->identity_)));
  return index;
}

int64_t NameIndex::size_bytes() const {
  const std::lock_guard lock(mutex_);
  return end_;
}

bool NameIndex::Has(uint64_t block) const {
  const std::lock_guard lock(mutex_);
  return pieces_.contains(block);
}

absl::Status NameIndex::Add(uint64_t number, const NameBlock& block) {
  if (!IsSound(block)) return absl::DataLossError("the helper's answer is malformed");
  return Append(number, wire::Encode(block));
}

absl::Status NameIndex::Append(uint64_t number, std::string_view bytes) {
  const Owned<ZSTD_CCtx, ZSTD_freeCCtx> zstd(ZSTD_createCCtx());
  ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress2(zstd.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) return absl::InternalError(ZSTD_getErrorName(size));

  const std::lock_guard lock(mutex_);
  lseek(fd_.get(), end_, SEEK_SET);
  PERFD_TRY(WriteAll(fd_.get(), wire::Encode(PieceHead{number, size}) + frame.substr(0, size)));
  pieces_[number] = {end_ + int64_t{sizeof(PieceHead)}, size};
  end_ += static_cast<int64_t>(sizeof(PieceHead) + size);
  return absl::OkStatus();
}

// Empty if it is absent or damaged.
std::string NameIndex::Read(uint64_t number) const {
  std::unique_lock lock(mutex_);
  const auto found = pieces_.find(number);
  if (found == pieces_.end()) return {};
  const Piece piece = found->second;
  lock.unlock();
  std::string frame(piece.size_bytes, '\0');
  if (pread(fd_.get(), frame.data(), frame.size(), piece.offset) != std::ssize(frame)) return {};
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > kMaxPacketBytes) return {};
  std::string bytes(size, '\0');
  return ZSTD_decompress(bytes.data(), size, frame.data(), frame.size()) == size ? bytes : "";
}

std::optional<NameBlock> NameIndex::ReadBlock(uint64_t number) {
  if (!Has(number)) return std::nullopt;
  absl::StatusOr<NameBlock> block = wire::Decode<NameBlock>(Read(number));
  if (block.ok() && IsSound(*block)) return *std::move(block);
  const std::lock_guard lock(mutex_);
  pieces_.erase(number);
  return std::nullopt;
}

std::vector<std::optional<Location>> NameIndex::Find(std::span<const uint64_t> offsets) {
  std::map<uint64_t, std::vector<size_t>> places;  // by block
  for (size_t i = 0; i < offsets.size(); ++i) places[offsets[i] / NameBlock::kBytes].push_back(i);
  std::vector<std::optional<Location>> locations(offsets.size());
  int64_t room_bytes = kMostFoundBytes;
  for (const auto& [number, in_block] : places) {
    const std::optional<NameBlock> block = ReadBlock(number);
    if (!block) continue;
    for (const size_t i : in_block) locations[i] = LocationIn(*block, offsets[i], room_bytes);
  }
  return locations;
}

}  // namespace perfd
