#include "tests/live/support/clocks.h"

#include <gtest/gtest.h>

#include "daemon/capture/options.h"

namespace perfd::test {

std::vector<std::string> DefaultBudget() {
  return {"--max-overhead", std::to_string(CaptureOptions().max_overhead_percent)};
}

void ExpectShares(const Recording& recording, const std::vector<std::string>& functions,
                  double tolerance) {
  const auto clocks = recording.Clocks();
  double clock_total = 0;
  double sampled_total = 0;
  std::map<std::string, double> sampled;
  for (const std::string& function : functions) {
    clock_total += clocks.at(function);
    sampled_total += sampled[function] =
        recording.WeightNs([&](auto& s) { return s.In(function); });
  }
  EXPECT_NEAR(sampled_total / clock_total, 1, 0.03);
  for (const std::string& function : functions) {
    EXPECT_NEAR(sampled[function] / sampled_total, clocks.at(function) / clock_total, tolerance)
        << function;
  }
}

std::map<int32_t, int64_t> ByThread(const Recording& recording, const std::string& prefix) {
  std::map<int32_t, int64_t> values;
  for (const auto& [name, value] : recording.Clocks()) {
    if (name.starts_with(prefix + ":")) values[std::stoi(name.substr(prefix.size() + 1))] = value;
  }
  return values;
}

void ExpectWeightsSumToElapsedTime(const Recording& recording) {
  const auto elapsed = ByThread(recording, "elapsed");
  ASSERT_EQ(elapsed.size(), 2U);
  for (const auto& [tid, elapsed_ns] : elapsed) {
    const int64_t weight_ns =
        recording.WeightNs([tid = tid](auto& s) { return s.thread.tid == tid; });
    EXPECT_NEAR(weight_ns, elapsed_ns, 0.01 * elapsed_ns);
    EXPECT_EQ(weight_ns, recording.LedgerOf(tid).elapsed_ns());
  }
}

}  // namespace perfd::test
