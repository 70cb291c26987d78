// Tasks in queries, views and the verdict, on recordings whose answer is known by construction.
#include <nlohmann/json.hpp>

#include "tests/unit/reports/shop.h"

namespace perfd::test {
namespace {

// A Go program beside another. Two requests take turns at a lock, and a hundred goroutines idle.
constexpr std::string_view kGoService = R"(
  api/7/api/7 4s blocked:lock=0x10 runtime.mcall;runtime.futex;syscall:futex exact
  cron/9/cron/9 4s blocked:sleep main;syscall:pause exact
  api/7/main.serve/1 10ms blocked:sleep main.serve@a.go:5;main.save@a.go:21;main.flush@a.go:30 kind=pause task x400
  api/7/main.serve/2 10ms blocked:lock=0x20 main.serve@a.go:5;main.save@a.go:20 waits_for=lock kind=held-up task x400
  api/7/main.tick/3 100ms blocked:sleep main.tick@a.go:40 kind=pause task x40
  api/7/main.pool/0 100s blocked:lock main.pool@a.go:50 waits_for=queue kind=for-work task x4
)";

class Tasks : public ShopTest {
 protected:
  void SetUp() override { TextRecording(kGoService).Save(dir_ / "perfd.data"); }

  // Seconds, by the rows' names.
  std::map<std::string, int64_t> Rows(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"report", "--json"});
    std::map<std::string, int64_t> rows;
    const nlohmann::json report = nlohmann::json::parse(Out(arguments));
    for (const auto& row : report["rows"])
      rows[row["name"]] += row["self_ns"].get<int64_t>() / kSecond;
    return rows;
  }
};

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

TEST_F(Tasks, TakeThePlaceOfOnlyTheThreadsThatCarryThem) {
  EXPECT_THAT(Rows({"--view", "threads"}), ElementsAre(Pair("api", 4), Pair("cron", 4)));
  EXPECT_THAT(Rows({"--view", "threads", "--tasks"}),
              ElementsAre(Pair("cron", 4), Pair("main.pool", 400), Pair("main.serve", 8),
                          Pair("main.tick", 4)));
  EXPECT_THAT(Rows({"--view", "threads", "--tasks", "--thread", "2"}),
              ElementsAre(Pair("main.serve", 4)));
}

TEST_F(Tasks, ACrowdsSampleIsAtAnInstant) {
  EXPECT_THAT(Rows({"--view", "tasks", "--process", "api", "--since", "+1s", "--until", "+3s"}),
              ElementsAre(Pair("main.pool", 200), Pair("main.serve", 4), Pair("main.tick", 2)));
}

TEST_F(Tasks, ThoseThatWaitForWorkAreFoldedAway) {
  EXPECT_THAT(Out({"report", "--view", "tasks"}), HasSubstr("idle, such as main.pool"));
  EXPECT_THAT(Out({"report", "--view", "tasks", "--idle"}), Not(HasSubstr("idle")));
}

TEST_F(Tasks, TheVerdictNamesALocksHolderAndNotAHeartbeat) {
  for (const char* flag : {"--wallclock", "--tasks"}) {
    const std::string verdict =
        nlohmann::json::parse(Out({"report", "--json", flag}))["verdict"]["text"];
    EXPECT_THAT(verdict,
                testing::ContainsRegex(
                    R"(holder is sleeping in main.flush \(a.go:30\).*main.save \(a.go:20\))"));
    EXPECT_THAT(verdict, Not(HasSubstr("tick")));
  }
}

TEST_F(Tasks, AThreadThatGoStoppedForACollectionIsNotHung) {
  Save("perfd.data", R"(
    api/7/api/7 1ms running main.main@a.go:3;main.rank@a.go:9 x3000
    api/7/api/8 3s blocked:lock=0x10 runtime.mcall;runtime.gcstopm;runtime.stopm;runtime.notesleep;runtime.futex;syscall:futex exact unfinished)");
  const nlohmann::json verdict = nlohmann::json::parse(Out({"report", "--json"}))["verdict"];
  EXPECT_EQ(verdict["kind"], "limit") << verdict;
}

TEST_F(Tasks, SurviveAMerge) {
  Out({"merge", "perfd.data", "-o", "both.data"});
  Out({"merge", "--tasks", "perfd.data", "-o", "tasks.data"});
  EXPECT_EQ(Rows({"both.data", "--view", "threads"}), Rows({"--view", "threads"}));
  for (const char* file : {"both.data", "tasks.data"})
    EXPECT_EQ(Rows({file, "--view", "tasks"}), Rows({"--view", "tasks"}));
}

}  // namespace
}  // namespace perfd::test
