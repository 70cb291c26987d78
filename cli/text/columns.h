// The width of UTF-8 text, at one column a character.
#pragma once

#include <string>
#include <string_view>

namespace perfd {

size_t Columns(std::string_view text);

// Text that is too wide loses its end, or its start, to an ellipsis.
std::string KeepStart(std::string_view text, size_t columns);
std::string KeepEnd(std::string_view text, size_t columns);

}  // namespace perfd
