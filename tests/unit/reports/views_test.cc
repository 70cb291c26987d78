#include <random>

#include <absl/strings/str_join.h>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/analysis/comparison.h"
#include "cli/text/columns.h"
#include "cli/views/random_stacks.h"
#include "cli/views/views.h"
#include "tests/unit/reports/shop.h"

namespace perfd::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class ViewTest : public ShopTest {
 protected:
  json Json(std::vector<std::string> arguments) const {
    arguments.emplace_back("--json");
    return json::parse(Out(arguments));
  }

  static json Row(const json& report, const std::string& name) {
    for (const json& row : report["rows"]) {
      if (row["name"] == name) return row;
    }
    ADD_FAILURE() << "no row " << name << " in " << report["rows"];
    return {};
  }

  // The arguments of each view that needs only samples.
  static std::vector<std::vector<std::string>> EveryView(const std::string& function) {
    std::vector<std::vector<std::string>> all{{"report", "--category", "c=" + function},
                                              {"report", "--view", "callers", function}};
    for (const char* view : {"summary", "mine", "functions", "lines", "modules", "tree", "waits",
                             "threads", "timeline", "source"}) {
      all.push_back({"report", "--view", view});
    }
    return all;
  }
};

TEST_F(ViewTest, SelfTimesSumToTheSelectedTimeInEveryView) {
  for (const auto& [measure, expected_ns] : {std::pair{"--wallclock", kShopNs},
                                             {"--on-cpu", 680 * kMillisecond},
                                             {"--off-cpu", 2300 * kMillisecond}}) {
    for (std::vector<std::string> arguments : EveryView("main")) {
      arguments.insert(arguments.end(), {"perfd.data", measure});
      const json report = Json(arguments);
      int64_t sum_ns = 0;
      for (const json& row : report["rows"]) {
        sum_ns += row["self_ns"].get<int64_t>();
        EXPECT_GE(row["total_ns"], row["self_ns"]) << row;
      }
      EXPECT_EQ(sum_ns, expected_ns) << arguments[2] << measure;
    }
  }
}

TEST_F(ViewTest, LedgersHoldOnlyTheSelectedTime) {
  struct Case {
    const char* filter;
    size_t threads;
    int64_t running_ms;
    int64_t runnable_ms;
    int64_t blocked_ms;
  };
  const auto check = [](const json& rows, const Case& wanted) {
    for (const auto& [key, ms] : {std::pair{"running_ns", wanted.running_ms},
                                  {"runnable_ns", wanted.runnable_ms},
                                  {"blocked_ns", wanted.blocked_ms}}) {
      int64_t sum_ns = 0;
      for (const json& row : rows) sum_ns += row[key].get<int64_t>();
      EXPECT_EQ(sum_ns, ms * kMillisecond) << wanted.filter << " " << key;
    }
  };
  for (const Case& wanted :
       {Case{"--focus=parse", 2, 500, 100, 0}, Case{"--ignore=parse", 3, 180, 0, 2200},
        Case{"--on-cpu", 2, 680, 0, 0}, Case{"--off-cpu", 3, 0, 100, 2200},
        Case{"--state=runnable", 1, 0, 100, 0}, Case{"--reason=disk", 1, 0, 0, 600}}) {
    const json threads = Json({"report", "--view", "threads", wanted.filter});
    EXPECT_EQ(threads["rows"].size(), wanted.threads) << wanted.filter;
    check(threads["rows"], wanted);
    check(threads["threads"], wanted);
    check(Json({"report", "--view", "processes", wanted.filter})["rows"], wanted);
    Out({"merge", "perfd.data", wanted.filter, "-o", "cut"});
    check(Json({"report", "cut"})["threads"], wanted);
  }
}

TEST_F(ViewTest, ThreadTablesShowOnlyTheSelectedTime) {
  for (const char* view : {"summary", "threads"}) {
    EXPECT_THAT(Out({"report", "--view", view, "--focus", "parse"}),
                AllOf(ContainsRegex("writer +300 ms +300 ms"),
                      ContainsRegex("reader +300 ms +200 ms +100 ms"), HasSubstr("2 threads")));
  }
}

TEST_F(ViewTest, JsonHasTheLedgerAndTheQuality) {
  const json report = Json({"report"});
  const json& reader = report["threads"][1];
  EXPECT_EQ(reader["name"], "reader");
  EXPECT_EQ(reader["tid"], 43);
  EXPECT_EQ(reader["elapsed_ns"], kSecond);
  EXPECT_EQ(reader["runnable_ns"], 100 * kMillisecond);
  EXPECT_EQ(report["threads"][2]["idle"], true);
  EXPECT_EQ(report["quality"]["samples"], 654);
  EXPECT_EQ(report["quality"]["lost_ns"], 20 * kMillisecond);
  EXPECT_NEAR(report["quality"]["complete_fraction"], 604.0 / 654, 1e-9);
  EXPECT_EQ(report["quality"]["missing_names"][0]["module"], "libz.so.1");
  EXPECT_EQ(Row(report, "commit shop.cc:6")["blocked_ns"], 600 * kMillisecond);
}

TEST_F(ViewTest, FunctionsCountOnceASampleAndShowWhatIsMissing) {
  const json report = Json({"report", "--view", "functions"});
  for (const auto& [name, ms] : {std::pair{"walk", 50},
                                 {"[cut]", 50},
                                 {"[unsampled]", 30},
                                 {"[lost]", 20},
                                 {"libz.so.1+0x1a40", 100},
                                 {"commit", 700}}) {
    EXPECT_EQ(Row(report, name)["total_ns"], ms * kMillisecond) << name;
  }
  EXPECT_EQ(Row(report, "syscall:fsync")["self_ns"], 600 * kMillisecond);
  EXPECT_EQ(Row(Json({"report", "--view", "functions", "--kernel"}), "schedule")["self_ns"],
            600 * kMillisecond);
  EXPECT_EQ(Row(Json({"report", "--view", "lines"}), "main shop.cc:4")["total_ns"],
            700 * kMillisecond);
}

TEST_F(ViewTest, TheFirstScreenNamesTheLockTheLineAndTheHolder) {
  Write("shop.cc", "1\n2\n3\n4\n5\n  fsync(fd);\n7\n  lock(mutex);\n");
  const std::string screen = Out({"report"});
  EXPECT_THAT(screen,
              AllOf(HasSubstr("3 threads, 1 idle"),
                    HasSubstr("The limit is waiting for the disk (/srv/db) in fsync under commit"),
                    HasSubstr("thread reader, waiting for a lock ▸ thread writer")));
  EXPECT_THAT(Out({"report", "--view", "mine"}),
              AllOf(ContainsRegex("30%.*blocked: lock 0x55d0 +get +shop.cc:8\n +lock.mutex"),
                    HasSubstr("woken by writer, at commit shop.cc:9"),
                    HasSubstr("100% meanwhile: blocked: disk /srv/db in fsync under commit"),
                    HasSubstr("tidy shop.cc:10"), HasSubstr("20.0 ms lost"),
                    HasSubstr("shop.cc is newer than the recording")));
  EXPECT_LT(Split(screen, '\n').size(), 40);
}

TEST_F(ViewTest, AStrippedProgramIsPlacedByItsCallIntoALibrary) {
  Save("perfd.data", R"(
    q/1/q/1 3s blocked:disk=/a.db _start;0x10;libq.so!step;libq.so!0x20;libc.so.6!fdatasync;syscall:fdatasync
    q/1/q/1 1s running _start;0x10;libq.so!step)");
  EXPECT_THAT(Out({"report"}), HasSubstr("waiting for the disk (/a.db) in fdatasync under step"));
  EXPECT_THAT(Out({"report", "--view", "mine"}),
              ContainsRegex("75%.*blocked: disk /a.db +fdatasync under step"));
}

TEST_F(ViewTest, ALongWaitIsNotFoldedAwayWhenItIsTheAnswer) {
  Save("perfd.data", R"(
    sh/1/sh/1 2s blocked:child main;syscall:wait4
    nap/2/nap/2 1990ms blocked:sleep main;syscall:nanosleep
    gzip/3/gzip/3 10ms running main)");
  EXPECT_THAT(Out({"report"}), AllOf(HasSubstr("1 idle"), HasSubstr("sleeping in `nap`")));
  EXPECT_THAT(Out({"report", "--view", "mine"}), ContainsRegex("%.*1.99 s +blocked: sleep"));
}

TEST_F(ViewTest, TheChainPassesOverAQueueAndFollowsOtherWaitsEvenIfFilteredOut) {
  Save("perfd.data", R"(
    a/1/last/1 2s blocked:lock=0x1 f@a.c:1 exact waker=a/1/next/2>unlock@a.c:2
    a/1/next/2 2s blocked:lock=0x1 f@a.c:1 exact waker=a/1/holder/3>unlock@a.c:2
    a/1/holder/3 2s blocked:pipe ask@a.c:3 exact waker=b/4/server/4>answer@b.c:4
    b/4/server/4 1500ms blocked:disk=/db save@b.c:5;syscall:fsync exact waker=out-of-scope
    b/4/server/4 1ms running think@b.c:6 x500)");
  const json chain = Json({"report", "--view", "waits", "--thread", "last"})["rows"][0]["chain"];
  ASSERT_EQ(chain.size(), 3);
  EXPECT_EQ(chain[0]["function"], "ask");
  EXPECT_EQ(chain[0]["waker"]["thread"], "server");
  EXPECT_EQ(chain[1]["call"], "fsync");
  EXPECT_EQ(chain[1]["depth"], 1);
  EXPECT_EQ(chain[1]["waker"]["kind"], "out-of-scope");
  EXPECT_NEAR(chain[1]["share"], 0.75, 0.01);
  EXPECT_EQ(chain[2]["function"], "think");
}

TEST_F(ViewTest, AHolderThatWaitsForACpuIsPlacedToo) {
  Save("perfd.data", R"(
    a/1/waiter/1 4s blocked:lock=0x1 f@a.c:1 exact waker=a/1/holder/2>unlock@a.c:2
    a/1/waiter/1 1s running f@a.c:1
    a/1/holder/2 3s runnable commit@a.c:3 exact
    a/1/holder/2 1s runnable parse@a.c:4 exact)");
  EXPECT_THAT(Out({"report"}), HasSubstr("The limit is running commit (a.c:3)"));
  EXPECT_THAT(Out({"report", "--view", "mine"}),
              AllOf(HasSubstr("meanwhile: runnable (waiting for a CPU), 75% of it in commit a.c:3"),
                    ContainsRegex("waiting for a CPU +75% of it in commit +a.c:3")));
}

TEST_F(ViewTest, CallersAndCategoriesPartitionTheTime) {
  const json callers = Json({"report", "perfd.data", "--view", "callers", "commit"});
  EXPECT_EQ(Row(callers, "main shop.cc:4")["total_ns"], 700 * kMillisecond);
  EXPECT_EQ(Row(callers, "fsync")["total_ns"], 600 * kMillisecond);
  const json chunks = Json({"report", "--category", "io=fsync", "--category", "store=commit|get"});
  EXPECT_EQ(Row(chunks, "io")["self_ns"], 600 * kMillisecond);
  EXPECT_EQ(Row(chunks, "store")["self_ns"], 700 * kMillisecond);
}

TEST_F(ViewTest, SourceMarksTheLinesFarFromTheMedian) {
  std::string text;
  for (int line = 1; line <= 7; ++line) {
    text +=
        fmt::format("a/1/a/1 {}ms running f@/build/a.c:{}\n", line == 4 ? 500 : 10 + line, line);
  }
  Save("perfd.data", text);
  Write("a.c", "a\nb\nc\nhot\ne\nf\ng\n");
  EXPECT_THAT(Out({"report", "--view", "source"}), HasSubstr("/build/a.c is not here"));
  const std::string shown = Out({"report", "--view", "source", "--source-path", "/build=."});
  EXPECT_THAT(shown, ContainsRegex("500 ms +!! +4  hot"));
  EXPECT_EQ(std::ranges::count(shown.substr(0, shown.find("! is 3")), '!'), 2);
}

TEST_F(ViewTest, StatesOverheadSheddingAdviceAndCallCounts) {
  TextRecording recording(kShop);
  TableBuilder& rows = recording.builder;
  const ModuleId module =
      rows.Add(Module{rows.Add("/lib/libx.so"), {}, Naming::kNothing, rows.Add("install x-dbg")});
  const SiteId site = rows.Add(Site{rows.Add(Stack{{}, rows.Add(Frame{.module = module})})});
  recording.batch.samples.push_back({kRecordingStartNs, kSecond, ThreadId{1}, site});
  recording.batch.health = {
      8 * kMillisecond, 4 * kMillisecond, kSecond, Shedding::kNoWakers, {{"ring full", 5}}};
  recording.batch.calls = {{rows.Add("parse"), FrameId{1}, 1000},
                           {rows.Add("parse"), FrameId{1}, 234},
                           {rows.Add("never_sampled"), FrameId{1}, 7}};
  recording.Save(dir_ / "perfd.data");
  EXPECT_THAT(Out({"report"}),
              AllOf(HasSubstr("overhead 0.4%"), HasSubstr("every 8.00 ms, no wakers"),
                    HasSubstr("5 (ring full)"), HasSubstr("libx.so: install x-dbg"),
                    ContainsRegex("1,234 +parse +main shop.cc:3")));
  EXPECT_EQ(Row(Json({"report", "--view", "functions"}), "parse")["calls"], 1234);
  EXPECT_THAT(Out({"export", "--format", "callgrind"}),
              AllOf(HasSubstr("calls=1234 "), HasSubstr("calls=7 ")));
  EXPECT_THAT(Out({"export", "--format", "dot"}),
              AllOf(HasSubstr("1,234 calls"), HasSubstr("never_sampled")));
}

TEST_F(ViewTest, HostileNamesStayTextAndLongOnesFit) {
  const std::string name = "%1b[2J%0a%ff" + std::string(300, 'x');
  Save("perfd.data",
       fmt::format("{0}/1/{0}/1 1s blocked:lock={0} {0}!f{0}@a%1b.c:1;g waker={0}/1/{0}/2>{0}\n"
                   "{0}/1/{0}/2 1s running {0}",
                   name));
  auto commands = EveryView("f");
  commands.push_back({"stacks"});
  commands.push_back({"diff", "perfd.data", "perfd.data"});
  for (const std::vector<std::string>& arguments : commands) {
    const std::string text = Out(arguments);
    EXPECT_THAT(text, Not(HasSubstr("\x1b"))) << arguments.back();
    EXPECT_EQ(text, ValidUtf8(text)) << arguments.back();
    for (const std::string_view line : Split(text, '\n')) EXPECT_LE(Columns(line), 100) << line;
  }
}

TEST_F(ViewTest, EveryViewTakesAnEmptySelectionAndAVeryDeepStack) {
  std::string stack;
  for (int depth = 0; depth < 20'000; ++depth) stack += depth % 2 == 0 ? "f@a.c:1;" : "g;";
  Save("perfd.data", "a/1/a/1 1s running " + stack);
  for (std::vector<std::string> arguments : EveryView("f")) {
    EXPECT_LT(Split(Out(arguments), '\n').size(), 100) << arguments[2];
    if (arguments[2] == "callers") continue;
    arguments.insert(arguments.end(), {"--focus", "absent"});
    const Outcome outcome = Try(arguments);
    EXPECT_THAT(outcome.out, HasSubstr("No time is selected"));
    EXPECT_THAT(outcome.err, HasSubstr("--focus absent matches nothing"));
  }
}

TEST_F(ViewTest, BadUsageIsOneLineAndStatus2) {
  ExpectRefusal({"report", "--view", "pie"}, 2, "not one of summary, mine");
  ExpectRefusal({"report", "--view", "callers"}, 2, "needs a NAME");
  ExpectRefusal({"report", "--focus", "("}, 2, "not a regular expression");
  ExpectRefusal({"report", "--on-cpu", "--off-cpu"}, 2, "choose one");
  ExpectRefusal({"report", "--reason", "tea"}, 2, "disk, network");
  ExpectRefusal({"report", "--category", "io"}, 2, "NAME=REGEX");
  ExpectRefusal({"diff", "perfd.data"}, 2, "BEFORE and AFTER");
  ExpectRefusal({"export"}, 2, "--format");
  ExpectRefusal({"export", "--format", "folded", "-o", "./perfd.data"}, 2, "is being read");
  ExpectRefusal({"stat", "true"}, 2, "goes after `--`");
  EXPECT_EQ(Out({"help", "report"}), Out({"report", "--help"}));
  ExpectRefusal({"report", "--view", "callers", "absent"}, 1, "no function matches");
  ExpectRefusal({"report", "--slow"}, 1, "--span-function");
}

TEST_F(ViewTest, StacksAreDrawnByTimeAndRepeatWithASeed) {
  Save("perfd.data",
       "a/1/a/1 3s blocked:disk main@a.c:1;slow@a.c:2\na/1/a/1 1ms running main@a.c:3 x1000");
  Write("a.c", "slow();\nfsync();\nspin();\n");
  const std::string twenty = Out({"stacks", "--seed", "5"});
  EXPECT_EQ(twenty, Out({"stacks", "--seed", "5"}));
  EXPECT_THAT(twenty,
              AllOf(HasSubstr("#20 "), Not(HasSubstr("#21")), ContainsRegex("a.c:2 +fsync")));
  EXPECT_THAT(Out({"stacks", "--seed", "5", "-n", "10000"}),
              ContainsRegex("/10000 +7[456]% +7.-7.% +[34]\\...× +slow"));
  EXPECT_NEAR(ShareInterval(2, 20).first, 0.028, 0.001);
  EXPECT_NEAR(ShareInterval(2, 20).second, 0.301, 0.001);
}

std::string TwoFunctions(int f_ms, int g_ms, int runnable_ms = 1) {
  return fmt::format(
      "a/1/a/1 1ms running main@a.c:1;f@a.c:2 x{}\na/1/a/1 1ms running main@a.c:1;g@a.c:3 x{}\n"
      "a/1/a/1 {}ms runnable main@a.c:1;g@a.c:3 exact",
      f_ms, g_ms, runnable_ms);
}

TEST_F(ViewTest, DiffMarksOnlyTheFunctionThatChangedAndGates) {
  Save("a", TwoFunctions(1000, 1000));
  Save("slower", TwoFunctions(2000, 1000));
  Save("longer", TwoFunctions(3000, 3050, 5000));
  const json diff = Json({"diff", "a", "slower"});
  EXPECT_EQ(diff["rows"][0]["name"], "f");
  EXPECT_EQ(diff["rows"][0]["after_ns"], 2 * kSecond);
  EXPECT_EQ(diff["rows"][0]["significant"], true);
  EXPECT_EQ(Row(diff, "g")["significant"], false);
  EXPECT_EQ(Json({"diff", "a", "slower", "--by", "line"})["rows"][0]["name"], "f a.c:2");
  ExpectRefusal({"diff", "a", "slower", "--fail-above", "49"}, 1, "f grew by 50.0%");
  Out({"diff", "a", "slower", "--fail-above", "51"});
  Out({"diff", "slower", "a", "--fail-above", "0"});
  EXPECT_THAT(Out({"diff", "a", "longer", "--fail-above", "0"}),
              HasSubstr("no change beyond noise"));
  EXPECT_THAT(Out({"diff", "a", "longer", "--absolute"}), HasSubstr("2 changes"));
}

TEST_F(ViewTest, DiffAllowsForTheDriftOfDisksAndInterrupts) {
  const auto run = [](int disk_ms, int interrupt_ms) {
    return fmt::format(R"(
      a/1/a/1 1ms running main;work x5000
      a/1/a/1 1ms running main;work;kernel!handle_softirqs x{}
      a/1/a/1 1ms blocked:disk main;syscall:fsync exact x{})",
                       interrupt_ms, disk_ms);
  };
  Save("a", run(1000, 20));
  Save("drifted", run(1300, 200));
  Save("doubled", run(2000, 20));
  EXPECT_THAT(Out({"diff", "a", "drifted"}), HasSubstr("no change beyond noise"));
  EXPECT_THAT(Out({"diff", "a", "doubled"}), ContainsRegex("more[^\n]*syscall:fsync"));
}

TEST_F(ViewTest, DiffAllowsAWaitToGrowWithTheMachinesLoad) {
  const auto run = [](int waiting_ms, int runnable_ms) {
    return fmt::format(R"(
      a/1/waiter/1 1ms blocked:lock main;wait exact x{}
      a/1/holder/2 1ms running main;work x2000
      a/1/holder/2 1ms runnable main;work exact x{})",
                       waiting_ms, runnable_ms);
  };
  Save("a", run(2000, 1));
  Save("busier", run(4000, 2000));
  Save("contended", run(4000, 1));
  EXPECT_THAT(Out({"diff", "a", "busier"}), HasSubstr("no change beyond noise"));
  EXPECT_THAT(Out({"diff", "a", "contended"}), ContainsRegex("more[^\n]*wait"));
}

TEST_F(ViewTest, DiffOfWholeJobsLeadsWithElapsedTimeAndAllowsForTheCpusSpeed) {
  const auto save_job = [&](const std::string& name, int f_ms, int g_ms) {
    TextRecording(
        fmt::format("a/1/a/1 1ms running main;f x{}\na/1/a/1 1ms running main;g x{}", f_ms, g_ms))
        .AsLoggedJob()
        .Save(dir_ / name);
  };
  save_job("a", 1000, 1000);
  save_job("slow_cpu", 1500, 1500);
  save_job("slow_cpu_and_f", 2100, 1500);
  save_job("tripled", 3000, 3000);
  EXPECT_THAT(Out({"diff", "a", "slow_cpu", "--fail-above", "0"}),
              AllOf(testing::StartsWith("Elapsed: 2.00 s before, 3.00 s after (+50%)"),
                    HasSubstr("factor of 1.50")));
  const json diff = Json({"diff", "a", "slow_cpu_and_f"});
  EXPECT_EQ(diff["same_work"], true);
  EXPECT_EQ(Row(diff, "f")["significant"], true);
  EXPECT_NEAR(Row(diff, "f")["growth_ns"], 400 * kMillisecond, kMillisecond);
  EXPECT_EQ(Row(diff, "g")["significant"], false);
  EXPECT_THAT(Out({"diff", "a", "tripled"}), HasSubstr("2 changes"));
  EXPECT_THAT(Out({"diff", "a", "tripled", "--on-cpu"}), HasSubstr("2 changes"));
}

TEST_F(ViewTest, DiffMarksAFunctionThatIsMostOfItsJob) {
  for (const int rest_ms : {10, 400}) {
    for (const auto& [name, hot_ms] : {std::pair{"a", 2000}, {"b", 2500}}) {
      TextRecording(fmt::format("a/1/a/1 1ms running main;hot x{}\na/1/a/1 1ms running main;g x{}",
                                hot_ms, rest_ms))
          .AsLoggedJob()
          .Save(dir_ / name);
    }
    EXPECT_EQ(Row(Json({"diff", "a", "b"}), "hot")["significant"], true) << rest_ms;
  }
}

TEST_F(ViewTest, DiffMarksTheWorkThatGrewAndNotTheWaitsForIt) {
  const auto run = [](int parse_ms) {
    return fmt::format(R"(
      a/1/main/1 {0}ms blocked:lock main;join exact
      a/1/parser/2 1ms running work;parse x{1}
      a/1/parser/2 600ms blocked:lock=GIL work;parse exact waker=timer
      a/1/packer/3 1ms running work;pack x600
      a/1/packer/3 {1}ms blocked:lock=GIL work;pack exact waker=timer)",
                       parse_ms + 600, parse_ms);
  };
  Save("a", run(300));
  Save("b", run(855));
  EXPECT_THAT(Out({"diff", "a", "b"}),
              AllOf(HasSubstr("1 change beyond"), ContainsRegex("more[^\n]*parse")));
}

TEST_F(ViewTest, DiffAllowsForWhatALongerPeriodWouldMiss) {
  Save("coarse", "a/1/a/1 12ms running main;work x80");
  Save("fine", "a/1/a/1 1ms running main;work x960");
  Save("b", "a/1/a/1 1ms running main;work x960\na/1/a/1 1ms running main;brief x15");
  EXPECT_EQ(Row(Json({"diff", "coarse", "b"}), "brief")["significant"], false);
  EXPECT_EQ(Row(Json({"diff", "b", "coarse"}), "brief")["significant"], false);
  EXPECT_EQ(Row(Json({"diff", "fine", "b"}), "brief")["significant"], true);
}

TEST(Comparison, SamplesOfOneProgramRarelyRaiseAnAlarm) {
  std::mt19937 random(11);
  const auto run = [&] {
    std::vector<std::string> samples;
    for (int f = 1; f <= 20; ++f) {
      samples.insert(samples.end(), std::poisson_distribution(200.0 / f)(random),
                     fmt::format("a/1/a/1 1ms running f{}\n", f));
    }
    std::ranges::shuffle(samples, random);
    const std::string text = absl::StrJoin(samples, "");
    return Report(ProfileOf(text, "--wallclock", ReportNeeds({}, Instants::kOfWakers)), {});
  };
  int alarms = 0;
  for (int pair = 0; pair < 100; ++pair) {
    const Report before = run();
    alarms += std::ranges::any_of(Compare(before, run(), {}).changes, &Change::significant);
  }
  EXPECT_LE(alarms, 2);
}

TEST_F(ViewTest, MergeKeepsHostsApartAndInterpretersFrames) {
  Save("other", "host=db2\nshop/41/writer/42 1s running ~eval;python!f");
  Out({"merge", "perfd.data", "other", "-o", "perfd.data"});
  const json report = Json({"report", "--view", "functions", "--native"});
  EXPECT_EQ(report["selected_ns"], kShopNs + kSecond);
  EXPECT_EQ(report["threads"].size(), 4);
  EXPECT_EQ(Row(report, "eval")["total_ns"], kSecond);
  ExpectRefusal({"merge", "other", "absent", "-o", "perfd.data"}, 1, "cannot open absent");
  EXPECT_EQ(Json({"report"})["selected_ns"], kShopNs + kSecond);
}

}  // namespace
}  // namespace perfd::test
