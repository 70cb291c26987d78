#include <zlib.h>
#include <zstd.h>

#include <array>
#include <cstring>

#include <fmt/format.h>

#include "base/file.h"
#include "proto/stream.h"

namespace perfd {
namespace {

uint32_t WordAt(std::string_view bytes, size_t offset) {
  uint32_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof(word));
  return word;
}

// True also of a magic that is cut short. Read as a length, it is far past the limit.
bool MayBeMagic(std::string_view bytes) {
  return kStreamMagic.starts_with(bytes.substr(0, kStreamMagic.size()));
}

absl::StatusOr<std::string> Decompress(std::string_view packed) {
  const uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > kMaxBatchBytes) return absl::DataLossError("it does not unpack within 64 MB");
  std::string message(size, '\0');
  if (ZSTD_decompress(message.data(), size, packed.data(), packed.size()) != size) {
    return absl::DataLossError("it does not unpack");
  }
  return message;
}

}  // namespace

void StreamReader::Feed(std::string_view bytes) {
  buffer_.erase(0, position_);
  dropped_bytes_ += std::exchange(position_, 0);
  buffer_.append(bytes);
}

absl::StatusOr<std::optional<DecodedBatch>> StreamReader::Next() {
  if (skipping_ && !SkipToSegment()) return std::nullopt;
  while (!Unread().empty() && MayBeMagic(Unread())) {
    if (Unread().size() < kSegmentHeaderBytes) return NeedMore();
    PERFD_TRY(ReadSegmentHeader());
  }
  if (Unread().empty()) return std::nullopt;
  if (segment_ == nullptr) {
    return absl::FailedPreconditionError("not a perfd recording; make one with `perfd-ctl record`");
  }
  return ReadBatch();
}

absl::Status StreamReader::ReadSegmentHeader() {
  const uint32_t version = WordAt(Unread(), kStreamMagic.size());
  if (version == 0 || version > kStreamVersion) {
    return absl::UnimplementedError(fmt::format(
        "the recording is in format {}, and this perfd reads up to format {}; upgrade perfd",
        version, kStreamVersion));
  }
  position_ += kSegmentHeaderBytes;
  segment_ = std::make_unique<BatchDecoder>(version);
  segment_is_new_ = true;
  return absl::OkStatus();
}

absl::StatusOr<std::optional<DecodedBatch>> StreamReader::ReadBatch() {
  const std::string_view bytes = Unread();
  if (bytes.size() < kBatchHeaderBytes) return NeedMore();
  const size_t size = WordAt(bytes, 0);
  if (size == 0 || size > kMaxBatchBytes) return Damaged("its length is impossible");
  if (bytes.size() < kBatchHeaderBytes + size) return NeedMore();
  const std::string_view packed = bytes.substr(kBatchHeaderBytes, size);
  if (crc32_z(0, reinterpret_cast<const Bytef*>(packed.data()), size) != WordAt(bytes, 4)) {
    return Damaged("its checksum is wrong");
  }
  const absl::StatusOr<std::string> message = Decompress(packed);
  if (!message.ok()) return Damaged(Message(message.status()));
  absl::StatusOr<Batch> batch = segment_->Decode(*message);
  if (!batch.ok()) return Damaged(Message(batch.status()));
  position_ += kBatchHeaderBytes + size;
  return std::optional(DecodedBatch{*std::move(batch), segment_->tables(), segment_->origin(),
                                    std::exchange(segment_is_new_, false)});
}

absl::StatusOr<std::optional<DecodedBatch>> StreamReader::NeedMore() {
  if (ended_) return Damaged("it is cut short");
  return std::nullopt;
}

bool StreamReader::SkipToSegment() {
  const size_t found = Unread().find(kStreamMagic);
  skipping_ = found == std::string_view::npos;
  // Keep enough for a magic that straddles two pieces.
  position_ += skipping_ ? Unread().size() - std::min(Unread().size(), kStreamMagic.size()) : found;
  return !skipping_;
}

absl::Status StreamReader::Damaged(std::string_view how) {
  skipping_ = true;
  return absl::DataLossError(
      fmt::format("the batch at byte {} is damaged ({}); the batches before it are intact",
                  dropped_bytes_ + position_++, how));
}

absl::Status ReadStream(int fd, const BatchVisitor& visit,
                        const std::function<void(std::string_view)>& warn,
                        std::string_view prefix) {
  StreamReader reader;
  reader.Feed(prefix);
  bool end_explained = false;
  std::array<char, 64 << 10> buffer;
  for (bool ended = false; !ended;) {
    PERFD_ASSIGN(const size_t count, ReadSome(fd, buffer));
    reader.Feed({buffer.data(), count});
    ended = count == 0;
    if (ended) reader.EndOfInput();
    while (true) {
      absl::StatusOr<std::optional<DecodedBatch>> next = reader.Next();
      if (absl::IsDataLoss(next.status())) {
        warn(Message(next.status()));
        end_explained = true;
        continue;
      }
      PERFD_TRY(next.status());
      if (!next->has_value()) break;
      end_explained = (*next)->batch.last || (*next)->origin.continuous;
      PERFD_TRY(visit(**next));
    }
  }
  if (!end_explained) warn("the recording is cut short; the batches before the cut are intact");
  return absl::OkStatus();
}

}  // namespace perfd
