#pragma once

#include <unistd.h>

#include <cstdlib>

#include <gtest/gtest.h>

// Skips a test that cannot run on this machine. In CI, where all must run, it fails instead.
#define PERFD_REQUIRE(condition, reason)                  \
  do {                                                    \
    if (condition) break;                                 \
    if (std::getenv("CI") != nullptr) FAIL() << (reason); \
    GTEST_SKIP() << (reason);                             \
  } while (false)

namespace perfd::test {

// The fixture of tests that load probes.
class LiveTest : public testing::Test {
 protected:
  void SetUp() override { PERFD_REQUIRE(geteuid() == 0, "loading probes needs root"); }
};

}  // namespace perfd::test
