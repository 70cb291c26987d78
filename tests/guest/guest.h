#pragma once

#include <cstdlib>

#include <gtest/gtest.h>

namespace perfd::test {

// The fixture of tests that capture, reconfigure or install on the whole machine. They refuse to
// run on a real one.
class GuestTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(std::getenv("PERFD_GUEST"), nullptr) << "run this program under tests/guest/run";
  }
};

}  // namespace perfd::test
