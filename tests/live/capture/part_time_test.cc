// The promises hold while threads switch too often for the scheduler's hooks to see every wait.

#include <gmock/gmock.h>

#include "base/units.h"
#include "tests/live/support/clocks.h"
#include "tests/support/live.h"
#include "tests/support/paths.h"

namespace perfd::test {
namespace {

class PartTime : public LiveTest {};

Recording RecordChatter(const std::string& mode, int64_t ms, std::vector<std::string> flags) {
  flags.insert(flags.end(), {"--", Workload("chatter"), mode, std::to_string(ms)});
  return Record(flags);
}

void ExpectTheStall(const Recording& recording) {
  const auto stalls =
      recording.Samples([](auto& s) { return s.In("Stall()") && s.site.state == State::kBlocked; });
  ASSERT_EQ(stalls.size(), 1U);
  EXPECT_TRUE(stalls[0].site.exact);
  EXPECT_EQ(stalls[0].site.reason, Reason::kSleep);
  EXPECT_NEAR(stalls[0].sample.weight_ns, kSecond, 0.05 * kSecond);
}

TEST_F(PartTime, ARecordingAddsUpAndKeepsItsStallAndItsWakers) {
  const Recording recording = RecordChatter("steadily", 12'000, DefaultBudget());
  EXPECT_GT(recording.profile.quality.part_time_ns, 9 * kSecond);
  EXPECT_FALSE(recording.profile.unlogged.empty());
  ExpectWeightsSumToElapsedTime(recording);
  ExpectTheStall(recording);
  // Chance gives these an error of 1.3 points. Counting waits in place of their time would give
  // AskEasy 90%.
  ExpectShares(recording, {"AskEasy", "AskHard", "SleepShort", "SleepLong", "Stall"}, 4 * 0.013);
  EXPECT_GT(recording.WeightNs(
                [](auto& s) { return s.In("SleepLong") && s.site.waker == WakerKind::kTimer; }),
            0.8 * recording.Clocks().at("SleepLong"));
}

TEST_F(PartTime, SoDoesHistory) {
  const Recording recording = RecordContinuously("steadily", 30'000, {}, "chatter");
  EXPECT_GT(recording.profile.quality.part_time_ns, 25 * kSecond);
  ExpectWeightsSumToElapsedTime(recording);
  ExpectTheStall(recording);
  // In half a minute, chance gives these an error of up to 2 points.
  ExpectShares(recording, {"AskEasy", "AskHard", "SleepShort", "SleepLong", "Stall"}, 4 * 0.02);
  ExpectShares(recording, {"NapLong", "NapShort"}, 4 * 0.02);
}

TEST_F(PartTime, WaitsAreExactAgainOnceItIsQuiet) {
  const Recording recording = RecordChatter("then-rest", 3000, DefaultBudget());
  EXPECT_GT(recording.profile.quality.part_time_ns, kSecond);
  const auto last_rests = recording.Samples([&](auto& s) {
    return s.In("Rest()") && s.site.state == State::kBlocked &&
           s.sample.time_ns > recording.profile.end_ns - kSecond;
  });
  EXPECT_GE(last_rests.size(), 5U);
  for (const SampleView& rest : last_rests) EXPECT_TRUE(rest.site.exact);
}

TEST_F(PartTime, WithoutABudgetEverySwitchIsSeen) {
  const Recording recording = RecordChatter("steadily", 3000, {});
  EXPECT_EQ(recording.profile.quality.part_time_ns, 0);
  // At this rate the switch hook is given up, and a thread that ends must still be a waker.
  EXPECT_GT(recording.WeightNs(
                [](auto& s) { return s.In("Chatter(") && s.site.waker == WakerKind::kThread; }),
            2 * kSecond);
  ExpectWeightsSumToElapsedTime(recording);
  ExpectTheStall(recording);
  ExpectShares(recording, {"AskEasy", "AskHard", "SleepShort", "SleepLong", "Stall"});
}

}  // namespace
}  // namespace perfd::test
