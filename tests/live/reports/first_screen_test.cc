// What a stranger sees first, on real programs.
#include <gmock/gmock.h>

#include "base/file.h"
#include "tests/support/live.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace perfd::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class FirstScreen : public LiveTest {
 protected:
  std::string Out(const std::vector<std::string>& arguments) const {
    const Outcome outcome = Ctl(arguments, dir_.path());
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  void Record(const std::string& file, std::vector<std::string> command) const {
    command.insert(command.begin(),
                   {"record", "--standalone", "--max-overhead", "100", "-o", file, "--"});
    Out(command);
  }

  TempDir dir_;
};

TEST_F(FirstScreen, SqliteWaitsInFdatasyncUnderStep) {
  std::string sql = "create table t(x);\n";
  for (int row = 0; row < 500; ++row) sql += "insert into t values(1);\n";
  ASSERT_TRUE(WriteFile(dir_ / "in.sql", sql).ok());
  Record("perfd.data", {"sqlite3", "shop.db", ".read in.sql"});
  EXPECT_THAT(
      Out({"report"}),
      ContainsRegex("%[^\n]*blocked: disk[^\n]*fdatasync under sqlite3_step\n[^%]*/shop.db"));
  EXPECT_THAT(
      Out({"report", "--view", "mine"}),
      ContainsRegex("%[^\n]*blocked: disk[^\n]*fdatasync under sqlite3_step\n[^%]*/shop.db"));
}

TEST_F(FirstScreen, NamesTheLockItsLineAndItsHolder) {
  Record("perfd.data", {Workload("store"), "db", "2"});
  EXPECT_THAT(Out({"report"}), AllOf(ContainsRegex("20[01] idle"),
                                     ContainsRegex("^[^\n]*\n\n[^.]*sleeping in [^.]*Commit")));
  EXPECT_THAT(Out({"report", "--view", "mine"}),
              AllOf(ContainsRegex("blocked: lock store_mutex +Put[^\n]*store.cc:[0-9]+\n"
                                  " *const std::lock_guard"),
                    ContainsRegex("by worker, at [^\n]*Put"),
                    ContainsRegex("meanwhile: blocked: sleep[^%]*Commit")));
}

TEST_F(FirstScreen, TwoRunsOfOneProgramRaiseNoAlarm) {
  for (const char* file : {"a", "b"}) Record(file, {Workload("store"), "db", "2"});
  EXPECT_THAT(Out({"diff", "a", "b", "--fail-above", "0"}), HasSubstr("no change beyond noise"));
}

TEST_F(FirstScreen, StacksOfALiveProcess) {
  const Subprocess store({Workload("store"), dir_ / "db", "600"});
  ASSERT_TRUE(Eventually([&] { return !ReadFile(dir_ / "db").value_or("").empty(); }));
  EXPECT_THAT(Out({"stacks", "--standalone", "--live", std::to_string(store.pid()), "-d", "1s"}),
              AllOf(HasSubstr("#20 "), ContainsRegex("/20 [^\n]*×[^\n]*Put[^\n]*store.cc")));
}

TEST_F(FirstScreen, PostgresWaitsForItsLogAndWhoeverFlushesIt) {
  PERFD_REQUIRE(access("/usr/lib/postgresql", R_OK) == 0, "needs postgresql");
  const Outcome run =
      RunProgram({SourcePath("tests/stacks/servers/postgres.sh"), Program("perfd-ctl"), "record",
                  "--standalone", "--max-overhead", "100", "-d", "3s"},
                 dir_.path());
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(Out({"report", "--view", "mine"}),
              AllOf(HasSubstr("blocked: lock"), HasSubstr("LockAcquire"),
                    ContainsRegex("by postgres, at"), HasSubstr("meanwhile")));
  EXPECT_THAT(Out({"report", "--view", "waits", "-n", "30"}),
              AllOf(HasSubstr("pg_wal/"), HasSubstr("fdatasync under ")));
}

}  // namespace
}  // namespace perfd::test
