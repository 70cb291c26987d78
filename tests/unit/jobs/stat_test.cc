// These have no daemon, as for a user without privileges.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cli/jobs/cpus.h"
#include "cli/jobs/job_summary.h"
#include "tests/unit/reports/shop.h"

namespace perfd::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int64_t kMb = 1 << 20;

class StatTest : public ShopTest {
 protected:
  Outcome Stat(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"stat", "--socket", dir_ / "no-daemon"});
    return Try(arguments);
  }
};

TEST_F(StatTest, AgreesWithGnuTime) {
  const Outcome outcome =
      Stat({"--json", "--", "/usr/bin/time", "-o", "time.txt", "-f", "[%e, %U, %S, %M, %R, %O]",
            "sh", "-c", "\"$0\" grow 100; dd if=/dev/zero of=big bs=1M count=8", Workload("job")});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const json ours = json::parse(outcome.out);
  const std::vector<double> theirs = json::parse(*ReadFile(dir_ / "time.txt"));
  // It cuts its seconds to two places, and ours include it.
  EXPECT_GE(ours["wall_ns"], theirs[0] * 1e9);
  EXPECT_NEAR(ours["user_ns"], theirs[1] * 1e9, 30 * kMillisecond);
  EXPECT_NEAR(ours["system_ns"], theirs[2] * 1e9, 30 * kMillisecond);
  EXPECT_EQ(ours["largest_rss_bytes"], theirs[3] * 1024);
  EXPECT_NEAR(ours["minor_faults"], theirs[4], 500);
  EXPECT_NEAR(ours["written_bytes"], theirs[5] * 512, 64 << 10);
  EXPECT_EQ(ours["blocked_ns"], nullptr);
  EXPECT_THAT(outcome.err, HasSubstr("blocked time are left out"));
}

TEST_F(StatTest, PeakMemoryIsThatOfTheWholeTree) {
  const json stat = json::parse(Stat({"--json", "--", Workload("job"), "hoard", "100"}).out);
  EXPECT_NEAR(stat["peak_rss_bytes"], 305 * kMb, 10 * kMb);
  EXPECT_NEAR(stat["largest_rss_bytes"], 100 * kMb, 5 * kMb);
  EXPECT_EQ(stat["suggested_memory_bytes"], 384 * kMb);
}

TEST_F(StatTest, RepeatsGiveTheMeanAndSpread) {
  const Outcome outcome = Stat({"--repeat", "3", "--", "echo", "hello"});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("hello\nhello\nhello\n"),
                                 ContainsRegex("3 runs +mean +± σ +least +most\nwall time"),
                                 HasSubstr("--cpus-per-task=1 --mem=64M")));
}

TEST_F(StatTest, WarnsWhenOtherWorkTakesItsCpu) {
  const std::string cpu = std::to_string(AllowedCpus()->front());
  const Subprocess rival({"taskset", "-c", cpu, "sh", "-c", "while :; do :; done"});
  const Outcome outcome =
      RunProgram({"taskset", "-c", cpu, Program("perfd-ctl"), "stat", "--socket",
                  dir_ / "no-daemon", "--", Workload("job"), "amdahl", "1"});
  EXPECT_THAT(outcome.err, HasSubstr("warning: other work took"));
}

TEST_F(StatTest, ExitsAsTheCommandDid) {
  const Outcome failed = Stat({"--json", "--repeat", "5", "--", "sh", "-c", "echo x; exit 3"});
  EXPECT_EQ(failed.status, 3);
  EXPECT_EQ(json::parse(failed.out)["runs"].size(), 1);
  const Outcome missing = Stat({"--", "no-such-program"});
  EXPECT_EQ(missing.status, 127);
  EXPECT_THAT(missing.err, HasSubstr("check its name and PATH"));
  ExpectRefusal({"stat"}, 2, "say what to run");
  ExpectRefusal({"stat", "-o", "no/such/file", "--", "touch", "ran"}, 125, "no/such/file");
  EXPECT_FALSE(ReadFile(dir_ / "ran").ok());
}

TEST(JobSummaryTest, AdvisesFromWhatTheJobWanted) {
  const JobUsage run{
      .wall_ns = 10 * kSecond, .user_ns = 21 * kSecond, .peak_rss_bytes = 5000 * kMb};
  const JobSummary calm({run}, 8);
  EXPECT_DOUBLE_EQ(calm.cpu_efficiency(), 2.1 / 8);
  EXPECT_EQ(calm.SuggestedCores(), 2);
  EXPECT_EQ(calm.SuggestedMemoryBytes(), 6144 * kMb);
  EXPECT_THAT(calm.Warnings(), ElementsAre());

  JobUsage crowded = run;
  crowded.runnable_ns = crowded.displaced_ns = 19 * kSecond;
  EXPECT_EQ(JobSummary({crowded}, 8).SuggestedCores(), 4);
  EXPECT_THAT(JobSummary({crowded}, 8).Warnings(), ElementsAre(HasSubstr("other work took 48%")));
  EXPECT_FALSE(JobSummary({crowded}, 2).IsShortOfCores());
  crowded.displaced_ns = 0;
  EXPECT_TRUE(JobSummary({crowded}, 2).IsShortOfCores());
}

TEST(JobSummaryTest, ShortRunsHaveASpreadAndAWarning) {
  const JobSummary job({{.wall_ns = 2000}, {.wall_ns = 4000}, {.wall_ns = 6000}}, 1);
  EXPECT_EQ(job.mean.wall_ns, 4000);
  EXPECT_DOUBLE_EQ(job.Deviation(&JobUsage::wall_ns), 2000);
  EXPECT_THAT(job.Warnings(), Contains(HasSubstr("too short to time")));
}

}  // namespace
}  // namespace perfd::test
