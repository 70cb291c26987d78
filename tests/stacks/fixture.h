// The programs in fixtures/, which are compiled when a test runs. Each makes the system call
// getppid at the place of interest, and then sleeps there.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tests/support/paths.h"

namespace perfd::test {

inline std::string FixturePath(const std::string& name) {
  return SourcePath("tests/stacks/fixtures/" + name);
}

// Runs shell commands in the directory, with Debian's tools on PATH and $F naming fixtures/.
// Gives their output, and fails the test if one fails.
std::string Shell(const TempDir& directory, const std::string& commands);

// The number of the fixture's line that ends in the comment "// MARK".
uint32_t MarkedLine(const std::string& fixture, std::string_view mark);

}  // namespace perfd::test
