#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace perfd {

// A string literal. Old servers have no query parameters, so all untrusted text passes through
// here on its way into SQL.
std::string SqlText(std::string_view text);

// "(a OR b)", or false; "(a AND b)", or true.
std::string SqlAny(const std::vector<std::string>& conditions);
std::string SqlAll(const std::vector<std::string>& conditions);

}  // namespace perfd
