#include "cli/fleet/row_binary.h"

#include <xxhash.h>

namespace perfd {

uint64_t RowWriter::Hash() const { return XXH64(bytes_.data(), bytes_.size(), /*seed=*/0); }

void RowWriter::Write(std::string_view text) {
  WriteLength(text.size());
  bytes_ += text;
}

void RowWriter::WriteLength(size_t length) {
  for (; length >= 0x80; length >>= 7) bytes_ += static_cast<char>(length | 0x80);
  bytes_ += static_cast<char>(length);
}

size_t RowReader::ReadLength() {
  size_t length = 0;
  uint8_t byte = 0x80;
  for (int shift = 0; shift < 64 && (byte & 0x80) != 0; shift += 7) {
    Read(byte);
    length |= size_t{byte & 0x7FU} << shift;
  }
  return length;
}

bool RowReader::more() {
  if (rest_.empty() && next_piece_ && !overran_) rest_ = next_piece_();
  return !rest_.empty();
}

std::string_view RowReader::Take(size_t size_bytes) {
  const auto take = [&](size_t most_bytes) {
    const std::string_view taken = rest_.substr(0, most_bytes);
    rest_.remove_prefix(taken.size());
    return taken;
  };
  if (size_bytes <= rest_.size()) return take(size_bytes);
  joined_.clear();
  while (joined_.size() < size_bytes && more()) joined_ += take(size_bytes - joined_.size());
  if (joined_.size() == size_bytes) return joined_;
  overran_ = true;
  return {};
}

}  // namespace perfd
