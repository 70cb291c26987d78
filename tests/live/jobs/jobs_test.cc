// stat, scale and the memory view, with probes.
#include <thread>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/units.h"
#include "tests/live/support/recording.h"
#include "tests/support/live.h"
#include "tests/support/paths.h"

namespace perfd::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using JobsTest = LiveTest;

TEST_F(JobsTest, StatSplitsTheTimeAsTheJobsOwnClocksDo) {
  const TempDir dir;
  const Recording run{.outcome = Ctl({"stat", "--standalone", "--json", "-o", dir / "stat.json",
                                      "--", Workload("job"), "half", "400"})};
  ASSERT_EQ(run.outcome.status, 0) << run.outcome.err;
  const json stat = json::parse(RunProgram({"cat", dir / "stat.json"}).out);
  std::map<std::string, int64_t> clocks = run.Clocks();
  const double running_ns = stat["running_ns"];
  const double runnable_ns = stat["runnable_ns"];
  const double blocked_ns = stat["blocked_ns"];
  const double margin_ns = 0.03 * stat["wall_ns"].get<double>();
  EXPECT_GE(running_ns, clocks["cpu"] - margin_ns);
  EXPECT_GE(blocked_ns, 400 * kMillisecond - margin_ns);
  EXPECT_LE(running_ns + runnable_ns + blocked_ns, stat["wall_ns"]);
  EXPECT_GE(running_ns + runnable_ns + blocked_ns, clocks["spun"] + clocks["slept"]);
}

TEST_F(JobsTest, ScaleNamesTheSerialPart) {
  PERFD_REQUIRE(std::thread::hardware_concurrency() >= 2, "needs two CPUs");
  const Outcome outcome = Ctl({"scale", "--standalone", "--json", "--repeat", "3", "--cores", "1,2",
                               "--", Workload("job"), "amdahl", "{cores}"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const json scale = json::parse(outcome.out);
  EXPECT_GE(scale["runs"][0]["wall_ns"], 900 * kMillisecond);
  EXPECT_GE(scale["runs"][1]["wall_ns"], 600 * kMillisecond);
  double serial_ns = 0;
  for (const json& row : scale["not_shrinking"]) {
    const bool serial = row["stack"].dump().find("ReadInputAlone") != std::string::npos;
    if (serial && row["state"] == "running") serial_ns += row["after_ns"].get<double>();
  }
  EXPECT_GE(serial_ns, 200 * kMillisecond) << outcome.out;
}

TEST_F(JobsTest, MemoryGrowthIsChargedToTheThreadThatFilledIt) {
  const TempDir dir;
  ASSERT_EQ(
      Ctl({"record", "--standalone", "--max-overhead", "100", "--", Workload("job"), "grow", "400"},
          dir.path())
          .status,
      0);
  const json report = json::parse(Ctl({"report", "--view", "memory", "--json"}, dir.path()).out);
  EXPECT_NEAR(report["peak_rss_bytes"], 400 << 20, 20 << 20);
  EXPECT_THAT(report["rows"][0]["function"].get<std::string>(), HasSubstr("FillCache"));
  EXPECT_GT(report["rows"][0]["grown_bytes"], 300 << 20);
}

}  // namespace
}  // namespace perfd::test
