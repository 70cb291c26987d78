#include "cli/fleet/sql.h"

#include <fmt/format.h>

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

std::string SqlAny(const std::vector<std::string>& conditions) {
  return conditions.empty() ? "0" : fmt::format("({})", fmt::join(conditions, " OR "));
}

std::string SqlAll(const std::vector<std::string>& conditions) {
  return conditions.empty() ? "1" : fmt::format("({})", fmt::join(conditions, " AND "));
}

}  // namespace perfd
