// The control loop, on a simulated machine.

#include <gtest/gtest.h>

#include "base/units.h"
#include "daemon/session/budget.h"

namespace perfd {
namespace {

constexpr double kBudgetCores = 0.06;

// Cores' worth of CPU at the full rate.
struct SimulatedLoad {
  double timer = 0;
  double waits = 0;
  double hooks = 0;
  double helper = 0;
  double daemon = 0;  // at any rate
};

// Gives the cores that were spent on average.
double Simulate(Budget& budget, const SimulatedLoad& load, int seconds) {
  constexpr int64_t kStepNs = 100 * kMillisecond;
  const auto ns = [](double cores) { return static_cast<int64_t>(cores * kStepNs); };
  double total_ns = 0;
  for (int step = 0; step < 10 * seconds; ++step) {
    const Spending spent{.elapsed_ns = kStepNs,
                         .hook_ns = ns(load.hooks),
                         .timer_ns = ns(load.timer * kMillisecond / budget.timer_period_ns()),
                         .wait_ns = ns(load.waits * kMillisecond / budget.wait_period_ns()),
                         .daemon_ns = ns(load.daemon),
                         .helper_ns = ns(load.helper)};
    total_ns += spent.total_ns();
    budget.Observe(spent);
  }
  return total_ns / (seconds * kSecond);
}

TEST(Budget, LeavesACheapCaptureAlone) {
  Budget budget(kMillisecond, kBudgetCores);
  Simulate(budget, {.timer = 0.02, .waits = 0.02}, 60);
  EXPECT_EQ(budget.shedding(), Shedding::kNone);
}

TEST(Budget, LengthensOnlyThePeriodThatCostsAndRecovers) {
  Budget budget(kMillisecond, kBudgetCores);
  EXPECT_LT(Simulate(budget, {.timer = 0.01, .waits = 1}, 60), kBudgetCores);
  EXPECT_EQ(budget.shedding(), Shedding::kLongerPeriod);
  EXPECT_EQ(budget.timer_period_ns(), kMillisecond);
  Simulate(budget, {.timer = 0.01, .waits = 0.01}, 20);
  EXPECT_EQ(budget.shedding(), Shedding::kNone);
}

TEST(Budget, PaysBackWhatASuddenLoadCostBeforeItWasCut) {
  Budget budget(kMillisecond, kBudgetCores);
  EXPECT_LT(Simulate(budget, {.waits = 4}, 20), kBudgetCores);
  EXPECT_TRUE(budget.waits_are_scarce());
}

TEST(Budget, SamplesMakeRoomForTheHooksUnlessTheyCostLittle) {
  Budget costly(kMillisecond, kBudgetCores);
  EXPECT_LT(Simulate(costly, {.timer = 0.04, .hooks = 0.03}, 60), kBudgetCores);
  EXPECT_EQ(costly.shedding(), Shedding::kLongerPeriod);

  Budget cheap(kMillisecond, kBudgetCores);
  Simulate(cheap, {.timer = 0.005, .waits = 0.005, .hooks = 0.05}, 60);
  EXPECT_EQ(cheap.shedding(), Shedding::kNone);
}

TEST(Budget, GivesUpStallsOnlyWhenTheirOwnStacksCostTooMuch) {
  Budget few(kMillisecond, kBudgetCores);
  Simulate(few, {.waits = 1, .daemon = 0.2}, 60);
  EXPECT_NEAR(few.wait_period_ns(), kSecond, 1);
  EXPECT_FALSE(few.may_miss_stalls());

  Budget many(kMillisecond, kBudgetCores);
  Simulate(many, {.waits = 200}, 60);
  EXPECT_TRUE(many.may_miss_stalls());
  Simulate(many, {.waits = 1}, 60);
  EXPECT_FALSE(many.may_miss_stalls());
}

TEST(Budget, ABurstOfNamingLeavesSamplingHalfOfTheBudget) {
  Budget budget(kMillisecond, kBudgetCores);
  Simulate(budget, {.timer = 0.015, .helper = 1}, 2);
  Simulate(budget, {.timer = 0.015}, 10);
  EXPECT_EQ(budget.shedding(), Shedding::kNone);
}

}  // namespace
}  // namespace perfd
