#include "cli/text/columns.h"

#include <algorithm>

namespace perfd {
namespace {

bool StartsCharacter(char byte) { return (byte & 0xc0) != 0x80; }

size_t OffsetOfColumn(std::string_view text, size_t column) {
  size_t offset = 0;
  while (offset < text.size() && !(StartsCharacter(text[offset]) && column-- == 0)) ++offset;
  return offset;
}

}  // namespace

size_t Columns(std::string_view text) { return std::ranges::count_if(text, StartsCharacter); }

std::string KeepStart(std::string_view text, size_t columns) {
  if (Columns(text) <= columns) return std::string(text);
  if (columns == 0) return {};
  return std::string(text.substr(0, OffsetOfColumn(text, columns - 1))) + "…";
}

std::string KeepEnd(std::string_view text, size_t columns) {
  const size_t width = Columns(text);
  if (width <= columns) return std::string(text);
  if (columns == 0) return {};
  return "…" + std::string(text.substr(OffsetOfColumn(text, width - columns + 1)));
}

}  // namespace perfd
