#include "cli/source/gzip.h"

#include <zlib.h>

#include <array>

#include <fmt/format.h>

#include "base/owner.h"
#include "base/units.h"

namespace perfd {
namespace {

constexpr int kGzipWindowBits = MAX_WBITS + 16;

z_stream StreamOver(std::string_view input) {
  return {.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data())),
          .avail_in = static_cast<uInt>(input.size())};
}

}  // namespace

absl::StatusOr<std::string> Gzip(std::string_view bytes) {
  z_stream stream = StreamOver(bytes);
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits, 8, Z_DEFAULT_STRATEGY);
  const Owned<z_stream, deflateEnd> owner(&stream);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END || stream.total_in != bytes.size()) {
    return absl::ResourceExhaustedError("too large to compress");
  }
  packed.resize(stream.total_out);
  return packed;
}

absl::StatusOr<std::string> Gunzip(std::string_view packed, size_t limit_bytes) {
  z_stream stream = StreamOver(packed);
  inflateInit2(&stream, kGzipWindowBits);
  const Owned<z_stream, inflateEnd> owner(&stream);
  std::string bytes;
  std::array<char, 64 << 10> buffer;
  for (int result = Z_OK; result != Z_STREAM_END || stream.avail_in != 0;) {
    if (result == Z_STREAM_END) inflateReset(&stream);  // files may be joined end to end
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    result = inflate(&stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) {
      return absl::DataLossError(fmt::format("the gzip data is damaged or cut short at byte {}",
                                             packed.size() - stream.avail_in));
    }
    const size_t count = buffer.size() - stream.avail_out;
    if (bytes.size() + count > limit_bytes) {
      return absl::ResourceExhaustedError(
          fmt::format("it unpacks to more than the limit of {}", FormatSize(limit_bytes)));
    }
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

}  // namespace perfd
