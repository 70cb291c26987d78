// Pieces of SQL.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perfd {

// A string literal. Old servers have no query parameters, so all untrusted text passes through
// here on its way into SQL.
std::string SqlText(std::string_view text);
// Literals with commas between them.
std::string SqlTexts(const std::vector<std::string>& texts);

// Whether the regular expression matches any part of the column.
std::string SqlMatch(std::string_view column, const std::string& pattern);

// "(a OR b)", or false; "(a AND b)", or true.
std::string SqlAny(const std::vector<std::string>& conditions);
std::string SqlAll(const std::vector<std::string>& conditions);

// A server's sum() wraps around at 64 bits, which is an hour of five million threads, and old
// servers have no wider type. So the high and low bits of a column are summed apart. That is exact
// up to 2^40 rows and a sum of 2^88.
struct WideSum {
  static constexpr int kLowBits = 24;
  uint64_t high = 0;
  uint64_t low = 0;

  __int128_t value() const { return (__int128_t{high} << kLowBits) + low; }
};
// The two columns of a WideSum.
std::string SqlWideSum(std::string_view column);

}  // namespace perfd
