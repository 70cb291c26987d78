#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace perfd {

inline std::string_view WithoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

// The bytes are valid only if the code point is.
inline std::string Utf8Of(uint32_t point) {
  constexpr uint8_t kLeads[] = {0, 0xc0, 0xe0, 0xf0};
  const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  std::string bytes(1, static_cast<char>(kLeads[more] | point >> 6 * more));
  for (int i = more - 1; i >= 0; --i) bytes += static_cast<char>(0x80 | (point >> 6 * i & 0x3f));
  return bytes;
}

}  // namespace perfd
