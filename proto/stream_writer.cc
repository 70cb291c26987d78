#include <zlib.h>
#include <zstd.h>

#include <bit>
#include <cstring>

#include <fmt/format.h>

#include "proto/stream.h"

namespace perfd {
namespace {

constexpr int kCompressionLevel = 3;
static_assert(std::endian::native == std::endian::little);

void AppendWord(std::string& out, uint32_t word) {
  out.append(reinterpret_cast<const char*>(&word), sizeof(word));
}

}  // namespace

absl::StatusOr<std::string> SegmentWriter::Write(const Tables& tables, Batch batch) {
  const size_t samples = batch.samples.size();
  const std::string message = encoder_.Encode(tables, std::move(batch));
  std::string packed(ZSTD_compressBound(message.size()), '\0');
  if (packed.size() > kMaxBatchBytes || samples > kMaxBatchRows) {
    return absl::ResourceExhaustedError(fmt::format(
        "a batch of {} samples in {} bytes is too large to store", samples, message.size()));
  }
  const size_t size = ZSTD_compress(packed.data(), packed.size(), message.data(), message.size(),
                                    kCompressionLevel);
  if (ZSTD_isError(size)) return absl::InternalError(ZSTD_getErrorName(size));

  std::string out;
  if (!std::exchange(started_, true)) {
    out = kStreamMagic;
    AppendWord(out, kStreamVersion);
  }
  AppendWord(out, size);
  AppendWord(out, crc32_z(0, reinterpret_cast<const Bytef*>(packed.data()), size));
  return out.append(packed, 0, size);
}

}  // namespace perfd
