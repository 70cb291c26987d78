// When the scheduler's hooks work part-time, and what that costs, on a simulated machine.

#include "daemon/session/hook_pace.h"

#include <gtest/gtest.h>

#include "base/units.h"

namespace perfd {
namespace {

constexpr double kShare = 0.01;
constexpr int64_t kAttachingNs = 500 * kMicrosecond;

// `load` is what the hooks cost a CPU while they are on. Gives their cost with attaching them.
double Simulate(HookPace& pace, double load, int64_t length_ns) {
  double spent_ns = 0;
  int64_t now_ns = 0;
  while (now_ns < length_ns) {
    const bool part_time = pace.part_time();
    const int64_t step_ns = part_time ? pace.window_interval_ns() : 100 * kMillisecond;
    const int64_t on_ns = part_time ? pace.window_ns() : step_ns;
    pace.Observe(step_ns, on_ns, static_cast<int64_t>(load * on_ns), 0);
    if (part_time) pace.ObserveAttaching(kAttachingNs);
    spent_ns += load * on_ns + (part_time ? kAttachingNs : 0);
    now_ns += step_ns;
  }
  return spent_ns / now_ns;
}

TEST(HookPace, TheCostDoesNotFollowTheRateOfSwitches) {
  for (const double load : {0.005, 0.02, 0.1, 0.4}) {
    HookPace pace(kShare, 2 * kShare, true);
    Simulate(pace, load, 10 * kSecond);
    EXPECT_LT(Simulate(pace, load, kMinute), 0.15 * kShare) << load;
    EXPECT_TRUE(pace.part_time());
  }
}

TEST(HookPace, AQuietMachineAndAShortBurstAreWatchedInFull) {
  HookPace pace(kShare, 2 * kShare, true);
  for (int round = 0; round < 10; ++round) {
    Simulate(pace, 0.001, 10 * kSecond);
    Simulate(pace, 0.03, 200 * kMillisecond);
    ASSERT_FALSE(pace.part_time());
  }
}

TEST(HookPace, ItReturnsToFullTimeAfterTheLoad) {
  HookPace pace(kShare, 2 * kShare, true);
  Simulate(pace, 0.2, 10 * kSecond);
  Simulate(pace, 0.0005, 20 * kSecond);
  EXPECT_FALSE(pace.part_time());
}

TEST(HookPace, ARecordingReturnsSoonThoughItsWindowsAreRare) {
  HookPace pace(kShare, 2 * kShare, false);
  Simulate(pace, 5 * kShare, 10 * kSecond);
  ASSERT_TRUE(pace.part_time());
  for (int window = 0; window < 2; ++window) pace.Observe(3 * kSecond / 2, 10 * kMillisecond, 0, 0);
  EXPECT_FALSE(pace.part_time());
}

TEST(HookPace, WithoutABudgetOnlyTheStampsAreGivenUp) {
  HookPace pace(1, 2, false);
  Simulate(pace, 0.9, kMinute);
  EXPECT_FALSE(pace.part_time());
  EXPECT_FALSE(pace.stamps_switches());
  Simulate(pace, 0.001, kSecond);
  EXPECT_TRUE(pace.stamps_switches());
}

TEST(HookPace, HoweverMuchLooksCostOneFallsInEveryLongWait) {
  HookPace pace(kShare, 2 * kShare, true);
  Simulate(pace, 0.004, kMinute);
  pace.ObserveLook(kSecond, false);
  const int64_t longest_gap_ns = std::max(pace.look_interval_ns() * 3 / 2, pace.window_ns());
  EXPECT_LT(pace.claim_ns() + longest_gap_ns, kSecond);
}

TEST(HookPace, StallsAreKeptUntilTheyAloneWouldBreakTheBudget) {
  HookPace pace(kShare, 2 * kShare, true);
  const auto look = [&](int times, int64_t cost_ns) {
    for (int time = 0; time < times; ++time) pace.ObserveCopying(250 * kMillisecond, cost_ns);
    return pace.may_miss_stalls();
  };
  EXPECT_FALSE(look(1, 100 * kMillisecond));
  EXPECT_FALSE(look(200, kMillisecond));
  EXPECT_TRUE(look(20, 50 * kMillisecond));
  EXPECT_FALSE(look(200, kMillisecond));
}

}  // namespace
}  // namespace perfd
