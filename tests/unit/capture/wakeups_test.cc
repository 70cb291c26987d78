#include <gtest/gtest.h>

#include "daemon/batch/wakeup_log.h"
#include "daemon/process/snapshot.h"

namespace perfd::test {
namespace {

TEST(WakeupReader, ReadsAcrossTheWrapAndGivesUpAWindowThatOverflowed) {
  std::vector<perfd_meter> meters(2);
  std::vector<perfd_wakeup> circles(8);
  const auto write = [&](size_t cpu, int count) {
    for (; count > 0; --count, ++meters[cpu].logged) {
      circles[4 * cpu + meters[cpu].logged % 4] = {.time_ns = meters[cpu].logged};
    }
  };
  WakeupReader reader(meters, circles);
  write(1, 3);
  reader.Read();
  write(1, 3);
  const LoggedWakeups log = reader.Take();
  ASSERT_TRUE(log.whole);
  ASSERT_EQ(log.by_cpu[1].size(), 6);
  for (size_t i = 0; i < 6; ++i) EXPECT_EQ(log.by_cpu[1][i].time_ns, i);

  write(0, 5);
  EXPECT_FALSE(reader.Take().whole);
  write(0, 1);
  EXPECT_EQ(reader.Take().by_cpu.at(0).size(), 1);
}

TEST(WakeupLog, HoldsBackAThreadThatNoSweepHasSeen) {
  const auto ledger = [](uint64_t serial, uint32_t creator) {
    return RawLedger{.serial = ThreadSerial{serial},
                     .thread = static_cast<ThreadId>(10 * serial),
                     .time_ns = 1000,
                     .totals = {.running_ns = 100, .blocked_ns = 200},
                     .creator_serial = creator};
  };
  WakeupLog log;
  RawBatch first;
  first.ledgers = {ledger(1, 0)};
  first.wakeups.by_cpu = {{}, {{.time_ns = 900, .blocked_ns = 5, .serial = 1, .waker_serial = 2}}};
  EXPECT_EQ(log.Translate(first),
            (std::vector<Wakeup>{{.time_ns = 700, .woken = ThreadId{10}, .birth = true}}));

  RawBatch second;
  second.ledgers = {ledger(1, 0), ledger(2, 1)};
  EXPECT_EQ(
      log.Translate(second),
      (std::vector<Wakeup>{{700, ThreadId{20}, ThreadId{10}, WakerKind::kThread, true},
                           {900, ThreadId{10}, ThreadId{20}, WakerKind::kThread, false, 5, 0, 1}}));
}

TEST(CommandLineOf, QuotesAsAShellWould) {
  using std::string_view_literals::operator""sv;
  EXPECT_EQ(CommandLineOf("sh\0-c\0it's $x\0\0last\0\0\0"sv), R"(sh -c 'it'\''s $x' '' last)");
  EXPECT_EQ(CommandLineOf(""), "");
  EXPECT_TRUE(CommandLineOf(std::string(PERFD_COMMAND_BYTES, 'a')).ends_with("a…"));
}

}  // namespace
}  // namespace perfd::test
