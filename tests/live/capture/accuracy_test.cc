// The time adds up, and is shared out as the workloads' own clocks say.

#include <gmock/gmock.h>

#include "base/file.h"
#include "base/units.h"
#include "daemon/capture/options.h"
#include "tests/live/support/clocks.h"
#include "tests/support/live.h"
#include "tests/support/paths.h"

namespace perfd::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Accuracy : public LiveTest {};

Recording RecordTiming(const std::string& mode, int64_t number = 0,
                       std::vector<std::string> flags = {}) {
  flags.insert(flags.end(), {"--", Workload("timing"), mode, std::to_string(number)});
  return Record(flags);
}

void ExpectMixAddsUp(const std::vector<std::string>& flags) {
  const Recording recording = RecordTiming("mix", 350, flags);
  ExpectWeightsSumToElapsedTime(recording);
  ExpectShares(recording, {"ComputeLong", "ComputeShort", "SleepLong", "SleepShort"});
}

TEST_F(Accuracy, WeightsSumToElapsedTimeAndSharesAreTrue) { ExpectMixAddsUp({}); }

TEST_F(Accuracy, TheSameHoldsWithoutWakers) { ExpectMixAddsUp({"--no-wakers"}); }

TEST_F(Accuracy, TheSameHoldsAtTheDefaultBudget) { ExpectMixAddsUp(DefaultBudget()); }

TEST_F(Accuracy, OneStallAmongTinySleepsHasItsTrueLength) {
  const Recording recording = RecordTiming("stall");
  const auto stalls =
      recording.Samples([](auto& s) { return s.In("Stall()") && s.site.state == State::kBlocked; });
  ASSERT_EQ(stalls.size(), 1U);
  EXPECT_TRUE(stalls[0].site.exact);
  EXPECT_NEAR(stalls[0].sample.weight_ns, kSecond, 0.01 * kSecond);
  ExpectShares(recording, {"Stall", "SleepShort"});
}

TEST_F(Accuracy, AThreadThatNeverWakesHasItsStackAndLine) {
  const Subprocess target({Workload("timing"), "stuck"});
  ASSERT_TRUE(Eventually([&] { return !target.Out().empty(); }));
  Recording recording = Record({"--pid", std::to_string(target.pid()), "-d", "2.5s"});
  recording.outcome.out = target.Out();

  const auto stuck = recording.Samples([](auto& s) { return s.In("NeverWakes"); });
  ASSERT_EQ(stuck.size(), 1U);  // counted once, though it crossed batches
  const Profile& profile = recording.profile;
  EXPECT_GE(stuck[0].sample.time_ns, profile.begin_ns);
  EXPECT_NEAR(stuck[0].sample.weight_ns, profile.end_ns - profile.begin_ns, 25 * kMillisecond);
  EXPECT_EQ(stuck[0].site.state, State::kBlocked);
  EXPECT_EQ(stuck[0].site.cut, Cut::kNone);
  EXPECT_EQ(stuck[0].Find("NeverWakes")->line, recording.Clocks().at("line"));
  EXPECT_THAT(stuck[0].Functions(), Contains("syscall:pause"));
}

TEST_F(Accuracy, AWaitThatSpansTheStartIsClipped) {
  const Subprocess target({"sleep", "3"});
  const int64_t started_ns = UnixNs();
  usleep(500'000);
  const Recording recording = Record({"--pid", std::to_string(target.pid())});
  const int64_t blocked_ns = recording.LedgerOf().blocked_ns;
  EXPECT_NEAR(blocked_ns, started_ns + 3 * kSecond - recording.profile.begin_ns, 0.1 * kSecond);
  EXPECT_EQ(recording.WeightNs([](auto& s) { return s.site.state == State::kBlocked; }),
            blocked_ns);
}

TEST_F(Accuracy, TwoSpinnersOnOneCpuAreHalfRunnableAndNeverBlocked) {
  const Recording recording = RecordTiming("spinners", 1500);
  const auto cpu = ByThread(recording, "cpu");
  ASSERT_EQ(cpu.size(), 2U);
  for (const auto& [tid, cpu_ns] : cpu) {
    const Ledger ledger = recording.LedgerOf(tid);
    EXPECT_LT(ledger.blocked_ns, 0.005 * ledger.elapsed_ns());  // a page fault may block
    EXPECT_GT(ledger.runnable_ns, 0.45 * ledger.elapsed_ns());
    EXPECT_NEAR(ledger.kernel_cpu_ns, cpu_ns, 0.01 * ledger.elapsed_ns());
    EXPECT_GE(ledger.running_ns, 0.97 * cpu_ns);  // and more, by what a hypervisor stole
  }
}

TEST_F(Accuracy, ASleeperMovedBetweenCpusIsCountedOnce) {
  const Recording recording = RecordTiming("moved");
  const int64_t clock_ns = recording.Clocks().at("Stall");
  EXPECT_NEAR(recording.WeightNs([](auto& s) { return s.In("Stall()"); }), clock_ns,
              0.01 * clock_ns);
}

TEST_F(Accuracy, PeriodicWorkHasItsTrueShare) {
  ExpectShares(RecordTiming("periodic", 10 * kMillisecond), {"OnTheBeat", "OffTheBeat"});
}

TEST_F(Accuracy, PeriodicWorkHasItsTrueShareAtTheDefaultBudget) {
  ExpectShares(RecordTiming("periodic", 10 * kMillisecond, DefaultBudget()),
               {"OnTheBeat", "OffTheBeat"});
}

TEST_F(Accuracy, WorkAtTheSamplingPeriodCannotHide) {
  ExpectShares(RecordTiming("periodic", kSecond / CaptureOptions().frequency_hz),
               {"OnTheBeat", "OffTheBeat"});
}

TEST_F(Accuracy, TwentyThousandPathsToOneSleepTotalCorrectly) {
  const Recording recording = RecordTiming("paths", 20'000);
  ExpectShares(recording, {"Left"});
  EXPECT_GE(recording.WholeFraction(), 0.995);
}

TEST_F(Accuracy, ARateAboveTheKernelsLimitIsClampedWithAWarning) {
  const Recording recording = Record({"-F", "1000000", "--", Workload("family"), "work", "20"});
  EXPECT_THAT(recording.profile.notices, Contains(HasSubstr("perf_event_max_sample_rate")));
  EXPECT_GT(recording.WeightNs([](auto& s) { return s.In("Work"); }), 0);
}

// Of the naps that have a stack.
void ExpectCrowdsShare(const Recording& recording, double tolerance) {
  const double long_ns = recording.WeightNs([](auto& s) { return s.In("NapLong"); });
  const double short_ns = recording.WeightNs([](auto& s) { return s.In("NapShort"); });
  const auto clocks = recording.Clocks();
  EXPECT_NEAR(long_ns / (long_ns + short_ns),
              1.0 * clocks.at("NapLong") / (clocks.at("NapLong") + clocks.at("NapShort")),
              tolerance);
}

TEST_F(Accuracy, ATightBudgetLengthensThePeriodAndKeepsTheShares) {
  const Recording recording = RecordTiming("crowd", 6000, {"--max-overhead", "3"});
  EXPECT_GE(recording.profile.quality.worst_shedding, Shedding::kLongerPeriod);
  EXPECT_GT(recording.profile.quality.longest_period_ns, 50 * kMillisecond);
  EXPECT_EQ(recording.WeightNs(), recording.LedgerOf().elapsed_ns());
  ExpectCrowdsShare(recording, 0.03);
}

TEST_F(Accuracy, ContinuousCaptureAddsUpAndItsSharesAreTrue) {
  const Recording recording = RecordContinuously("mix", 2000);
  ExpectWeightsSumToElapsedTime(recording);
  // The ledger splits computing from sleeping, however few the samples.
  const auto clocks = recording.Clocks();
  const double computing_ns = clocks.at("ComputeLong") + clocks.at("ComputeShort");
  const double sleeping_ns = clocks.at("SleepLong") + clocks.at("SleepShort");
  EXPECT_NEAR(recording.WeightNs([](auto& s) { return s.In("Compute"); }), computing_ns,
              0.03 * (computing_ns + sleeping_ns));
  // At 19 Hz there are about 650 samples, so chance alone gives a share an error of 1.5 points.
  ExpectShares(recording, {"ComputeLong", "ComputeShort", "SleepLong", "SleepShort"}, 4 * 0.015);
}

void ExpectHerdKeepsItsStacks(const Recording& recording) {
  const int64_t stalled_ns = recording.Clocks().at("StallWithOthers");
  EXPECT_GE(recording.WeightNs([](auto& s) { return s.In("StallWithOthers"); }), 0.99 * stalled_ns);
}

TEST_F(Accuracy, AHerdThatWakesAtOnceKeepsTheStacksOfItsStall) {
  ExpectHerdKeepsItsStacks(RecordTiming("herd", 2500, DefaultBudget()));
  ExpectHerdKeepsItsStacks(RecordContinuously("herd", 11'000));
}

// The crowd's stacks cost far more than the budget, so much of its time has none.
TEST_F(Accuracy, ContinuousCaptureUnderOverloadKeepsTheSharesAndMarksTheRest) {
  const Recording recording = RecordContinuously("crowd", 6000);
  const auto clocks = recording.Clocks();
  const double clock_ns = clocks.at("NapLong") + clocks.at("NapShort");
  const auto napped_or_marked = [](auto& s) {
    return s.In("Nap") || s.site.cut == Cut::kUnsampled || s.site.cut == Cut::kLost;
  };
  EXPECT_NEAR(recording.WeightNs(napped_or_marked), clock_ns, 0.03 * clock_ns);
  // The threads nap in step, so chance gives this share an error of 2.5 points. Counting naps in
  // place of their time would be wrong by 25.
  ExpectCrowdsShare(recording, 4 * 0.025);
}

}  // namespace
}  // namespace perfd::test
