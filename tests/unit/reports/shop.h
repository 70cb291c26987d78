#pragma once

#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/file.h"
#include "base/units.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"
#include "tests/support/text_profile.h"

namespace perfd::test {

// One second of three threads: `writer` holds a lock through an fsync, `reader` waits for it, and
// `janitor` sleeps throughout.
inline constexpr std::string_view kShop = R"(
  shop/41/writer/42 1ms running main@shop.cc:3;+parse@shop.cc:5 x300
  shop/41/writer/42 600ms blocked:disk=/srv/db main@shop.cc:4;commit@shop.cc:6;libc.so.6!fsync;syscall:fsync;kernel!schedule exact waker=disk
  shop/41/writer/42 1ms running main@shop.cc:4;commit@shop.cc:7;libz.so.1!0x1a40 x100
  shop/41/reader/43 1ms running main@shop.cc:3;+parse@shop.cc:5 x200
  shop/41/reader/43 100ms runnable main@shop.cc:3;+parse@shop.cc:5;kernel!preempt exact
  shop/41/reader/43 600ms blocked:lock=0x55d0 main@shop.cc:2;get@shop.cc:8;syscall:futex exact waits_for=lock waker=shop/41/writer/42>main@shop.cc:4;commit@shop.cc:9;syscall:futex
  shop/41/reader/43 1ms running walk@shop.cc:1;walk@shop.cc:1;walk@shop.cc:1 x50 cut=too-deep
  shop/41/reader/43 30ms running - cut=unsampled
  shop/41/reader/43 20ms lost - cut=lost
  shop/41/janitor/44 1s blocked:sleep tidy@shop.cc:10;syscall:nanosleep exact unfinished
)";
inline constexpr int64_t kShopNs = 3 * kSecond;

// Runs perfd-ctl in a new folder whose perfd.data is kShop.
class ShopTest : public testing::Test {
 protected:
  ShopTest() { Save("perfd.data", kShop); }

  void Save(const std::string& name, std::string_view text) const {
    TextRecording(text).Save(dir_ / name);
  }
  void Write(const std::string& name, std::string_view bytes) const {
    ASSERT_TRUE(WriteFile(dir_ / name, bytes).ok());
  }
  Outcome Try(const std::vector<std::string>& arguments) const {
    return Ctl(arguments, dir_.path());
  }
  std::string Out(const std::vector<std::string>& arguments) const {
    const Outcome outcome = Try(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }
  void ExpectRefusal(const std::vector<std::string>& arguments, int status,
                     const std::string& words) const {
    const Outcome outcome = Try(arguments);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    EXPECT_THAT(outcome.err, testing::HasSubstr(words));
    EXPECT_EQ(outcome.err.find('\n'), outcome.err.size() - 1) << outcome.err;
  }

  TempDir dir_;
};

}  // namespace perfd::test
