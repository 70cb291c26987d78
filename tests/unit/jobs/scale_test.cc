#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cli/jobs/cpus.h"
#include "tests/support/live.h"
#include "tests/unit/reports/shop.h"

namespace perfd::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class ScaleTest : public ShopTest {
 protected:
  // 1 s of reading and 1 s of writing on one thread, around 16 s of work that all share.
  std::string SaveRun(const std::string& label, int count) const {
    const int share_ms = 16000 / count;
    std::string text = fmt::format(R"(
      label={}={}
      sim/9/main/9 1ms running main@sim.cc:1;parse@sim.cc:2 x1000
      sim/9/main/9 1ms running main@sim.cc:3;solve@sim.cc:4 x{}
      sim/9/main/9 1s blocked:disk=/out main@sim.cc:5;save@sim.cc:6;syscall:fsync exact)",
                                   label, count, share_ms);
    for (int tid = 10; tid < 9 + count; ++tid) {
      text += fmt::format(R"(
        sim/9/team/{0} 1s blocked:lock team@sim.cc:7;syscall:futex exact
        sim/9/team/{0} 1ms running team@sim.cc:8;solve@sim.cc:4 x{1}
        sim/9/team/{0} 1s blocked:lock team@sim.cc:7;syscall:futex exact)",
                          tid, share_ms);
    }
    std::string name = fmt::format("{}{}", label, count);
    Save(name, text);
    return name;
  }
};

TEST_F(ScaleTest, FindsTheSerialPartOfLabelledRecordings) {
  const std::vector<std::string> arguments{"scale", SaveRun("cores", 8), SaveRun("cores", 1),
                                           SaveRun("cores", 2), SaveRun("cores", 4)};
  std::vector<std::string> as_json = arguments;
  as_json.emplace_back("--json");
  const json scale = json::parse(Out(as_json));
  EXPECT_EQ(scale["runs"][2],
            json({{"cores", 4}, {"wall_ns", 6 * kSecond}, {"speedup", 3.0}, {"efficiency", 0.75}}));
  EXPECT_NEAR(scale["serial_fraction"], 2.0 / 18, 1e-6);
  EXPECT_EQ(scale["recommended_cores"], 4);
  std::map<std::string, int64_t> lagging_ns;
  for (const json& row : scale["not_shrinking"]) lagging_ns[row["function"]] = row["after_ns"];
  EXPECT_EQ(lagging_ns.size(), 2);
  EXPECT_NEAR(lagging_ns["parse"], kSecond, 10 * kMillisecond);
  EXPECT_NEAR(lagging_ns["save"], kSecond, 10 * kMillisecond);
  EXPECT_THAT(Out(arguments),
              AllOf(HasSubstr("Use 4 cores"), ContainsRegex("4.50× +█.*░ +56%"),
                    ContainsRegex("blocked: disk +save +sim.cc:6\n +called from main")));
}

TEST_F(ScaleTest, SplitsAHelperByTheCallersUnderWhichItDoesNotShrink) {
  Save("one", R"(label=cores=1
    sim/9/main/9 1ms running main@a.cc:1;setup@a.cc:2;sum@a.cc:3 x3000
    sim/9/main/9 1ms running main@a.cc:4;solve@a.cc:5;sum@a.cc:3 x2000)");
  Save("two", R"(label=cores=2
    sim/9/main/9 1ms running main@a.cc:1;setup@a.cc:2;sum@a.cc:3 x3000
    sim/9/main/9 1ms running main@a.cc:4;solve@a.cc:5;sum@a.cc:3 x1000
    sim/9/team/10 3s blocked:lock team@a.cc:6 exact
    sim/9/team/10 1ms running team@a.cc:7;solve@a.cc:5;sum@a.cc:3 x1000)");
  const json lagging = json::parse(Out({"scale", "--json", "one", "two"}))["not_shrinking"];
  ASSERT_EQ(lagging.size(), 1) << lagging;
  EXPECT_EQ(lagging[0]["stack"], json({"main", "setup", "sum"}));
  EXPECT_NEAR(lagging[0]["after_ns"], 3 * kSecond, 10 * kMillisecond);
}

TEST_F(ScaleTest, DrawsNoConclusionThatOtherWorkCouldExplain) {
  Save("one", "label=cores=1\nsim/9/main/9 1ms running main;solve x2000");
  Save("two", R"(label=cores=2
    sim/9/main/9 1ms running main;solve x1000
    sim/9/main/9 1s runnable main;solve exact
    sim/9/team/10 1s runnable team;solve exact
    sim/9/team/10 1ms running team;solve x1000)");
  EXPECT_THAT(Out({"scale", "one", "two"}),
              AllOf(HasSubstr("No conclusion"), HasSubstr("50%"), Not(HasSubstr("serial")),
                    Not(HasSubstr("Use ")), Not(HasSubstr("does not shrink"))));
  const json scale = json::parse(Out({"scale", "--json", "one", "two"}));
  EXPECT_EQ(scale["conclusive"], false);
  EXPECT_NEAR(scale["serial_fraction"], 0, 1e-6);
  EXPECT_NEAR(scale["serial_fraction_bounds"]["most"], 1, 1e-6);
}

TEST_F(ScaleTest, ADelayedSmallestRunDoesNotMakeASerialJobParallel) {
  Save("one", R"(label=cores=1
    sim/9/main/9 1ms running main;solve x1000
    sim/9/main/9 1s runnable main;solve exact)");
  Save("two", "label=cores=2\nsim/9/main/9 1ms running main;solve x1000");
  EXPECT_THAT(Out({"scale", "one", "two"}), HasSubstr("No conclusion"));
}

TEST_F(ScaleTest, QueueingBehindItsOwnThreadsIsNotOtherWork) {
  Save("one", R"(label=cores=1
    sim/9/main/9 1ms running main;solve x1000
    sim/9/main/9 1s runnable main;solve exact
    sim/9/team/10 1s runnable team;solve exact
    sim/9/team/10 1ms running team;solve x1000)");
  Save("two", R"(label=cores=2
    sim/9/main/9 1ms running main;solve x1000
    sim/9/team/10 1ms running team;solve x1000)");
  EXPECT_THAT(Out({"scale", "one", "two"}), HasSubstr("Use 2 cores"));
}

TEST_F(ScaleTest, ComparesNodesWithTheSmallestRun) {
  const json scale = json::parse(
      Out({"scale", "--json", "--min-efficiency", "90", SaveRun("nodes", 2), SaveRun("nodes", 4)}));
  EXPECT_EQ(scale["unit"], "nodes");
  EXPECT_NEAR(scale["runs"][1]["efficiency"], 10.0 / 6 / 2, 1e-6);
  EXPECT_NEAR(scale["serial_fraction"], 2.0 / 18, 1e-6);
  EXPECT_EQ(scale["recommended_cores"], 2);
}

TEST_F(ScaleTest, PinsEachRunAndTellsItTheCount) {
  PERFD_REQUIRE(AllowedCpus()->size() >= 2, "needs two CPUs");
  const Outcome outcome =
      Try({"scale", "--socket", dir_ / "no-daemon", "--json", "--cores", "2,1", "--", "sh", "-c",
           "echo -j{cores} $OMP_NUM_THREADS $(env -i /usr/bin/nproc) >>seen; echo noise"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(*ReadFile(dir_ / "seen"), "-j1 1 1\n-j2 2 2\n");
  EXPECT_EQ(json::parse(outcome.out)["runs"].size(), 2);
  EXPECT_THAT(outcome.err, HasSubstr("stacks are left out"));
}

TEST_F(ScaleTest, RefusesWhatItCannotCompare) {
  const std::string socket = "--socket=" + dir_ / "no-daemon";
  ExpectRefusal({"scale", socket, "--cores", "1,9999", "--", "true"}, 2, "ask for fewer");
  ExpectRefusal({"scale", "--cores", "1", "--", "true"}, 2, "two or more counts");
  ExpectRefusal({"scale", "--cores", "0,1", "--", "true"}, 2, "--cores");
  ExpectRefusal({"scale", "perfd.data"}, 1, "record with --label cores=N");
  ExpectRefusal({"scale", SaveRun("cores", 1), SaveRun("nodes", 2)}, 1, "nothing to compare");
  Save("many", "label=cores=many\nsim/9/main/9 1ms running main");
  ExpectRefusal({"scale", "many"}, 1, "cores=many is not a count");
  PERFD_REQUIRE(AllowedCpus()->size() >= 2, "needs two CPUs");
  ExpectRefusal({"scale", socket, "--cores", "1,2", "--", "false"}, 1, "status 1 on 1 core");
}

}  // namespace
}  // namespace perfd::test
