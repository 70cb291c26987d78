#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace perfd {

// Untrusted text made safe for a terminal or a log: control characters, and the Unicode marks
// that reorder a line, become visible escapes such as \x1b.
std::string Printable(std::string_view text);

// The words with spaces between, each quoted if a shell would need that.
std::string ShellLine(const std::vector<std::string>& words);

// What follows the last '/'.
inline std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// The non-empty pieces between separators.
std::vector<std::string_view> Split(std::string_view text, char separator);

}  // namespace perfd
