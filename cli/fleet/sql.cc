#include "cli/fleet/sql.h"

#include <fmt/ranges.h>

namespace perfd {

std::string SqlText(std::string_view text) {
  std::string literal = "'";
  for (const unsigned char byte : text) {
    if (byte < ' ' || byte > '~' || byte == '\'' || byte == '\\') {
      literal += fmt::format("\\x{:02X}", byte);
    } else {
      literal += static_cast<char>(byte);
    }
  }
  return literal + "'";
}

std::string SqlTexts(const std::vector<std::string>& texts) {
  std::string list;
  for (const std::string& text : texts) list += (list.empty() ? "" : ", ") + SqlText(text);
  return list;
}

// Old servers look for a substring that every match must hold, and get it wrong for flags and
// quoting. They do not try where there are alternatives.
std::string SqlMatch(std::string_view column, const std::string& pattern) {
  return fmt::format("match({}, {})", column, SqlText("[^\\s\\S]|" + pattern));
}

std::string SqlAny(const std::vector<std::string>& conditions) {
  return conditions.empty() ? "0" : fmt::format("({})", fmt::join(conditions, " OR "));
}

std::string SqlAll(const std::vector<std::string>& conditions) {
  return conditions.empty() ? "1" : fmt::format("({})", fmt::join(conditions, " AND "));
}

std::string SqlWideSum(std::string_view column) {
  return fmt::format("sum(bitShiftRight({0}, {1})), sum(bitAnd({0}, {2}))", column,
                     WideSum::kLowBits, (1 << WideSum::kLowBits) - 1);
}

}  // namespace perfd
