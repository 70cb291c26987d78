#include "base/text.h"

#include <algorithm>

#include <fmt/format.h>

namespace perfd {
namespace {

// How many bytes at the front would act on a terminal rather than show.
size_t ActiveBytes(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? text[i] & 0xff : 0; };
  if (byte(0) < 0x20 || byte(0) == 0x7f) return 1;
  if (byte(0) == 0xc2 && byte(1) >= 0x80 && byte(1) < 0xa0) return 2;            // C1 controls
  const bool overrides = byte(1) == 0x80 && byte(2) >= 0xa8 && byte(2) <= 0xae;  // U+2028..202E
  const bool isolates = byte(1) == 0x81 && byte(2) >= 0xa6 && byte(2) <= 0xa9;   // U+2066..2069
  return byte(0) == 0xe2 && (overrides || isolates) ? 3 : 0;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const size_t active = ActiveBytes(text);
    if (active == 0) out += text.front();
    for (const char c : text.substr(0, active)) out += fmt::format("\\x{:02x}", c & 0xff);
    text.remove_prefix(active == 0 ? 1 : active);
  }
  return out;
}

std::string ShellLine(const std::vector<std::string>& words) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 ||
           std::string_view("%+,-./:=@_").find(c) != std::string_view::npos;
  };
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    if (!word.empty() && std::ranges::all_of(word, is_plain)) {
      line += word;
      continue;
    }
    line += '\'';
    for (const char c : word) line += c == '\'' ? std::string("'\\''") : std::string(1, c);
    line += '\'';
  }
  return line;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find(separator));
    if (!piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return pieces;
}

}  // namespace perfd
