#include "cli/analysis/overview.h"

#include <cmath>
#include <numbers>
#include <random>

#include <gtest/gtest.h>

namespace perfd {
namespace {

// A level of 0.05 to 50 threads, with noise of up to a fifth, and a swing over the day.
std::vector<double> OrdinaryDay(std::mt19937& random, double level) {
  std::uniform_real_distribution<double> share(0, 1);
  std::normal_distribution<double> noise(1, 0.01 + 0.19 * share(random));
  const double swing = 0.5 * share(random);
  std::vector<double> levels(kOverviewColumns);
  for (size_t column = 0; column < levels.size(); ++column) {
    const double phase = 2 * std::numbers::pi * column / kOverviewColumns;
    levels[column] = level * (1 + swing * std::sin(phase)) * noise(random);
  }
  return levels;
}

// The rule was set before these were written.
TEST(Unusual, MarksIncidentsAndNotOrdinaryDays) {
  constexpr int kDays = 400;
  std::mt19937 random(1);
  int false_alarms = 0;
  int found = 0;
  for (int day = 0; day < kDays; ++day) {
    const double level = 0.05 * std::pow(1000, 1.0 * day / kDays);
    std::vector<double> levels = OrdinaryDay(random, level);
    false_alarms += std::ranges::count(FindUnusual(levels), true) != 0;
    const size_t begin = random() % (kOverviewColumns - 20);
    const size_t length = 1 + random() % 20;
    for (size_t at = begin; at < begin + length; ++at) levels[at] += std::max(2 * level, 0.5);
    found += FindUnusual(levels)[begin + length / 2];
  }
  RecordProperty("found", found);
  RecordProperty("false_alarms", false_alarms);
  EXPECT_LE(false_alarms, 0.03 * kDays);
  EXPECT_GE(found, 0.8 * kDays);
}

TEST(Unusual, OneSampleIsNot) {
  std::vector<double> levels(kOverviewColumns);
  levels[7] = 2;
  EXPECT_TRUE(FindUnusual(levels, 0.1)[7]);
  EXPECT_FALSE(FindUnusual(levels, 2)[7]);
}

TEST(Unusual, GapsDoNotLowerWhatIsUsual) {
  std::vector<double> levels(kOverviewColumns, NAN);
  EXPECT_EQ(std::ranges::count(FindUnusual(levels), true), 0);
  std::fill_n(levels.begin(), 20, 3);
  EXPECT_EQ(std::ranges::count(FindUnusual(levels), true), 0);
}

}  // namespace
}  // namespace perfd
