#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace perfd {

// Nothing unless all of the text is one number that fits. An integer may be given a base.
template <class Number, class... Base>
std::optional<Number> NumberIn(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace perfd
