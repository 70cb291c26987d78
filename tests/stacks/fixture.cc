#include "tests/stacks/fixture.h"

#include <algorithm>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/file.h"
#include "tests/support/subprocess.h"

namespace perfd::test {

std::string Shell(const TempDir& directory, const std::string& commands) {
  const Outcome outcome = RunProgram(
      {"env", "PATH=/usr/bin:/bin", "DEBUGINFOD_URLS=", "F=" + SourcePath("tests/stacks/fixtures"),
       "GOCACHE=" + BuildPath("tests/go-cache"), "GOFLAGS=-buildvcs=false", "sh", "-ec", commands},
      directory.path());
  EXPECT_EQ(outcome.status, 0) << commands << "\n" << outcome.err;
  return outcome.out;
}

uint32_t MarkedLine(const std::string& fixture, std::string_view mark) {
  const std::string text = ReadFile(FixturePath(fixture)).value_or("");
  const size_t at = text.find(fmt::format("// {}\n", mark));
  EXPECT_NE(at, std::string::npos) << fixture << " has no mark " << mark;
  return 1 + std::ranges::count(text.substr(0, at), '\n');
}

}  // namespace perfd::test
