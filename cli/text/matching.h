// Tests of a name against a short list.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace perfd {

using Texts = std::initializer_list<std::string_view>;

inline bool HasAny(std::string_view text, Texts parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

inline bool BeginsWithAny(std::string_view text, Texts starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

inline bool IsAnyOf(std::string_view text, Texts words) {
  return std::ranges::find(words, text) != words.end();
}

}  // namespace perfd
