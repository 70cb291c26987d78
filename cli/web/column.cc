#include "cli/web/column.h"

#include <zlib.h>

#include <cstdlib>

#include <absl/strings/escaping.h>

namespace perfd {

void PageColumn::Add(int64_t value) {
  const int64_t step = value - previous_;
  uint64_t bits = static_cast<uint64_t>(std::abs(step)) << 1 | (step < 0 ? 1 : 0);
  for (; bits >= 0x80; bits >>= 7) varints_ += static_cast<char>(bits | 0x80);
  varints_ += static_cast<char>(bits);
  previous_ = value;
  ++size_;
}

std::string PageColumn::Json() const {
  uLongf size_bytes = compressBound(varints_.size());
  std::string packed(size_bytes, '\0');
  compress2(reinterpret_cast<Bytef*>(packed.data()), &size_bytes,
            reinterpret_cast<const Bytef*>(varints_.data()), varints_.size(), Z_BEST_SPEED);
  return '"' + absl::Base64Escape({packed.data(), size_bytes}) + '"';
}

}  // namespace perfd
