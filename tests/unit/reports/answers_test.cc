// The verdict, the path and what-if, on recordings whose answer is known by construction.
#include <random>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cli/text/command_label.h"
#include "tests/unit/reports/shop.h"

namespace perfd::test {
namespace {

// The main thread joins `long` after 900 ms, while `short` is done in 400 ms.
constexpr std::string_view kForkJoin = R"(
  job/7/job/7 900ms blocked:lock=0x10 main@job.cc:9;libc.so.6!pthread_join;syscall:futex exact waker=job/7/long/8>kernel!do_exit
  job/7/job/7 1ms running main@job.cc:10;report@job.cc:3 x100
  job/7/long/8 1ms running work@job.cc:5;parse@job.cc:1 x900
  job/7/short/9 1ms running work@job.cc:6;render@job.cc:2 x400
)";

constexpr std::string_view kDeadlock = R"(
  bank/7/a/8 2s blocked:lock=0x10 pay@bank.c:4;libc.so.6!pthread_mutex_lock;syscall:futex exact owner=bank/7/b/9 variable=ledger
  bank/7/b/9 2s blocked:lock=0x20 audit@bank.c:8;libc.so.6!pthread_mutex_lock;syscall:futex exact owner=bank/7/a/8 variable=accounts
  bank/7/c/10 100ms blocked:sleep tick@bank.c:12;syscall:nanosleep exact waker=timer x20
)";

class Answers : public ShopTest {
 protected:
  void SaveJob(std::string_view text) const {
    TextRecording(text).AsLoggedJob().Save(dir_ / "perfd.data");
  }
  nlohmann::json JsonOf(std::vector<std::string> arguments) const {
    arguments.emplace_back("--json");
    return nlohmann::json::parse(Out(arguments));
  }
  std::string Verdict() const {
    const nlohmann::json verdict = JsonOf({"report"})["verdict"];
    return verdict["kind"].get<std::string>() + ": " + verdict["text"].get<std::string>();
  }
  double PredictedMs(const std::string& faster) const {
    return JsonOf({"whatif", "--faster", faster})["predicted_ns"].get<double>() / kMillisecond;
  }
};

TEST_F(Answers, APathLeavesOutWhatWasNotWaitedFor) {
  SaveJob(kForkJoin);
  EXPECT_THAT(Verdict(),
              testing::StartsWith("path: 900 ms of the 1.00 s went to running parse (job.cc:1)"));
  const nlohmann::json path = JsonOf({"report", "--view", "path"});
  ASSERT_EQ(path["rows"].size(), 2);
  EXPECT_EQ(path["rows"][0]["self_ns"], 900 * kMillisecond);
  EXPECT_EQ(path["rows"][1]["function"], "report");
  EXPECT_EQ(path["rows"][1]["self_ns"], 100 * kMillisecond);
  EXPECT_THAT(Out({"report"}), testing::AllOf(testing::HasSubstr("exact path"),
                                              testing::HasSubstr("Off the path: 400 ms")));
}

TEST_F(Answers, CodeWithNoNameIsToldByItsProgramAndNotByTheKernel) {
  SaveJob(R"(
    gzip/7/gzip/7 1ms running 0x10;0x20 x300
    gzip/7/gzip/7 1ms running 0x10;0x20;kernel!irq_exit x400
    gzip/7/gzip/7 500ms running - cut=lost
  )");
  EXPECT_THAT(Verdict(), testing::HasSubstr("running unnamed code in gzip"));
  SaveJob(R"(
    gzip/7/gzip/7 1ms running main x100
    gzip/7/gzip/7 1s running - cut=lost
  )");
  EXPECT_THAT(Out({"report"}), testing::ContainsRegex("running +code whose stacks were lost"));
}

TEST_F(Answers, AKernelThreadIsToldByItsInnermostFunctions) {
  Save("perfd.data",
       "kswapd0/9/kswapd0/9 1ms running kernel!ret_from_fork;kernel!kswapd;kernel!shrink x900");
  EXPECT_THAT(Verdict(), testing::HasSubstr("running shrink"));
}

TEST_F(Answers, AnIdleProgramIsNotToldByATrivialWait) {
  Save("perfd.data", R"(
    tail/7/tail/7 100ms blocked:disk=/etc/motd main;syscall:fsync exact
    tail/7/tail/7 40s blocked:pipe=/log main;syscall:read exact unfinished
  )");
  EXPECT_THAT(Verdict(), testing::HasSubstr("waiting for input from a pipe (/log)"));
}

TEST_F(Answers, OpeningAPipeWaitsForItsOtherEnd) {
  SaveJob("tar/7/tar/7 2s blocked:pipe=/backup main;libc.so.6!creat;syscall:creat exact");
  EXPECT_THAT(Verdict(), testing::HasSubstr("waiting for the other end of a pipe (/backup)"));
}

TEST_F(Answers, AServiceIsFoundWithoutItsLabelAsInTheFleet) {
  Save("perfd.data", R"(
    nginx/7/nginx/7 1s running serve
    label=service=shop
    nginx/8/nginx/8 2s running sell
  )");
  const auto stacks = [&](const std::string& service) {
    return Out({"export", "--format", "folded", "--service", service});
  };
  using testing::AllOf, testing::HasSubstr, testing::Not;
  EXPECT_THAT(stacks("nginx"), AllOf(HasSubstr("serve"), Not(HasSubstr("sell"))));
  EXPECT_THAT(stacks("shop"), AllOf(HasSubstr("sell"), Not(HasSubstr("serve"))));
}

TEST_F(Answers, AMomentsWaitDoesNotHandThePathToAHousekeeper) {
  SaveJob(R"(
    job/7/job/7 1ms running main@job.cc:9;solve@job.cc:1 x900
    job/7/job/7 2ms blocked:lock=0x10 main@job.cc:9;libc.so.6!sem_wait;syscall:futex exact waker=job/7/gc/8>sweep
    job/7/job/7 1ms running main@job.cc:10;report@job.cc:3 x98
    job/7/gc/8 899ms blocked:sleep tidy@job.cc:5;syscall:nanosleep exact waker=timer
    job/7/gc/8 1ms running tidy@job.cc:6;sweep@job.cc:2 x3
    job/7/gc/8 98ms blocked:sleep tidy@job.cc:5;syscall:nanosleep exact waker=timer
  )");
  EXPECT_THAT(Verdict(), testing::StartsWith("path: 900 ms of the 1.00 s went to running solve"));
}

TEST_F(Answers, ATimerIsAClockOnlyForWhatRunsMeanwhile) {
  const std::string slow_start_then_sleep = R"(
    job/7/job/7 1ms running main@job.cc:9;load@job.cc:1 x350
    job/7/job/7 1s blocked:sleep main@job.cc:10;syscall:nanosleep exact waker=timer
  )";
  const auto is_the_sleep =
      testing::StartsWith("path: 1.00 s of the 1.35 s went to sleeping in main");
  SaveJob(slow_start_then_sleep);
  EXPECT_THAT(Verdict(), is_the_sleep);
  SaveJob(slow_start_then_sleep + "job/7/helper/8 1ms running help@job.cc:5 x350");
  EXPECT_THAT(Verdict(), is_the_sleep);
  SaveJob(slow_start_then_sleep + "job/7/helper/8 1ms running help@job.cc:5 x1350");
  EXPECT_THAT(Verdict(), testing::ContainsRegex("^limit: .*running help"));
  SaveJob(R"(
    job/7/job/7 1s blocked:sleep main@job.cc:10;syscall:nanosleep exact
    job/7/helper/8 1ms running help@job.cc:5 x999
  )");
  EXPECT_THAT(Verdict(), testing::ContainsRegex("^limit: .*running help")) << "unseen wake-up";
  SaveJob(R"(
    job/7/job/7 1s blocked:sleep main@job.cc:10;syscall:nanosleep exact waker=timer
    job/7/a/8 900ms blocked:sleep put@job.cc:3;commit@job.cc:2;syscall:nanosleep exact waker=timer
    job/7/a/8 1ms running put@job.cc:4
    job/7/b/9 901ms blocked:lock=0x10 put@job.cc:1;libc.so.6!pthread_mutex_lock;syscall:futex exact waker=job/7/a/8>put@job.cc:4
  )");
  EXPECT_THAT(Verdict(), testing::ContainsRegex("^limit: .*sleeping in commit"));
}

TEST_F(Answers, WithoutTheLogThePathIsAnEstimate) {
  TextRecording recording(kForkJoin);
  recording.AsLoggedJob().batch.wakeups.clear();
  recording.batch.health.wakeups_logged = false;
  recording.Save(dir_ / "perfd.data");
  EXPECT_THAT(Verdict(), testing::ContainsRegex("^path: 900 ms [^(]*running parse"));
  EXPECT_THAT(Out({"report"}), testing::HasSubstr("estimated path"));
  ExpectRefusal({"whatif"}, 1, "lacks a whole log of wake-ups");
}

TEST_F(Answers, AGainStopsAtTheNextLongestThread) {
  SaveJob(kForkJoin);
  EXPECT_NEAR(PredictedMs("parse=20"), 820, 2);
  EXPECT_NEAR(PredictedMs("parse=90"), 500, 2);
  EXPECT_NEAR(PredictedMs("render=90"), 1000, 2);
  const nlohmann::json best = JsonOf({"whatif"})["rows"][0];
  EXPECT_EQ(best["function"], "parse");
  EXPECT_NEAR(best["enough_percent"].get<double>(), 55, 5);
}

TEST_F(Answers, WithoutItsSyncAFileIsQuickToDelete) {
  SaveJob(R"(
    db/7/db/7 500ms blocked:disk=/srv/log commit@db.c:2;syscall:fdatasync exact
    db/7/db/7 200ms blocked:disk=/srv/log commit@db.c:3;syscall:unlink exact
    db/7/db/7 100ms blocked:disk=/srv/old tidy@db.c:6;syscall:unlink exact
    db/7/db/7 1ms running parse@db.c:9 x200
  )");
  EXPECT_NEAR(PredictedMs("syscall:fdatasync=100"), 300, 2);
}

TEST_F(Answers, ARankedChangeGainsNoMoreThanItsOwnTime) {
  SaveJob(R"(
    db/7/db/7 1ms running db!step x400
    db/7/db/7 1ms running db!prepare x350
    db/7/db/7 1ms running db!print x250
    db/7/db/7 1ms running db!step x700
  )");
  const nlohmann::json rows = JsonOf({"whatif"})["rows"];
  ASSERT_EQ(rows.size(), 2);
  EXPECT_NEAR(rows[0]["predicted_ns"].get<double>() / kMillisecond, 600, 2);
  EXPECT_NEAR(rows[1]["predicted_ns"].get<double>() / kMillisecond, 1100, 2);
}

TEST_F(Answers, WhatIfRefusesWhatItCannotTell) {
  ExpectRefusal({"whatif"}, 1, "not a recording of a job");
  SaveJob(kForkJoin);
  ExpectRefusal({"whatif", "--faster", "nothing=50"}, 1, "matches no function");
  ExpectRefusal({"whatif", "--faster", "pthread_join=50"}, 1, "only waits for other threads");
  ExpectRefusal({"whatif", "--thread", "long"}, 1, "leave out the filters");
  ExpectRefusal({"whatif", "--faster", "parse"}, 2, "PATTERN=PERCENT");
  ExpectRefusal({"whatif", "--faster", "parse=101"}, 2, "100");
}

TEST_F(Answers, AServicesLimitIsTheHolderAndNotTheWaiters) {
  EXPECT_THAT(
      Verdict(),
      testing::ContainsRegex(
          R"(^limit: The limit is waiting for the disk \(/srv/db\) in fsync under commit)"));
}

TEST_F(Answers, ADeadlockHasBothStacksAndLocksAndIsNeverIdle) {
  Save("perfd.data", kDeadlock);
  EXPECT_THAT(Verdict(), testing::ContainsRegex(
                             R"(^hang: Deadlock: .*\(ledger\) in pay .*\(accounts\) in audit )"));
  const nlohmann::json locks = JsonOf({"report", "--view", "locks"});
  EXPECT_EQ(locks["cycles"][0].size(), 2);
  EXPECT_EQ(locks["rows"][0]["owner_tid"], 9);
  for (const nlohmann::json& thread : locks["threads"]) EXPECT_EQ(thread["idle"], false);
}

TEST_F(Answers, ASelectedSleeperIsIdleThoughItRanForAMoment) {
  Save("perfd.data", R"(
    cron/7/cron/7 3s blocked:sleep nap@cron.c:4;syscall:nanosleep exact waker=timer
    cron/7/cron/7 1ms running scan@cron.c:9 x20
    db/8/db/8 1ms running step@db.c:1 x3000
  )");
  EXPECT_THAT(Out({"report", "--process", "cron"}),
              testing::AllOf(testing::HasSubstr("Nothing was busy"), testing::HasSubstr("nap")));
  EXPECT_THAT(Out({"report", "--process", "cron", "--on-cpu"}),
              testing::HasSubstr("selected busy time went to running scan"));
}

TEST_F(Answers, AThreadThatAFilterLeftOutMayYetWakeTheRest) {
  Save("perfd.data", R"(
    app/7/main/7 1ms running main;prepare@app.c:9 x3000
    app/7/worker/8 3s blocked:lock work@app.c:4;libc.so.6!pthread_barrier_wait;syscall:futex exact
  )");
  EXPECT_THAT(Out({"report", "--thread", "worker"}), testing::Not(testing::HasSubstr("Hang")));
}

TEST_F(Answers, AFileLocksHolderMayBeAnywhere) {
  Save("perfd.data",
       "spool/7/spool/7 2s blocked:lock=/run/spool claim@spool.c:4;syscall:flock exact");
  EXPECT_THAT(Verdict(), testing::AllOf(testing::StartsWith("hang: Hang: for 2.00 s"),
                                        testing::HasSubstr("may be outside the recording")));
}

TEST_F(Answers, EachFutexSaysWhatItWaitsFor) {
  const std::pair<std::string, std::string> stacks[] = {
      {"libc.so.6!pthread_mutex_lock", "lock"},
      {"libc.so.6!pthread_cond_wait", "queue"},
      {"libc.so.6!pthread_cond_wait;libc.so.6!__pthread_mutex_cond_lock", "lock"},
      {"Pop<std::mutex_lock>();libc.so.6!sem_wait", "queue"},
      {"std::thread::join();libc.so.6!0x10", "join"},
      {"Barrier::Wait();libc.so.6!pthread_cond_wait", "barrier"},
      {"libgomp.so.1!0x20", "barrier"},
      {"SafepointSynchronize::block;libc.so.6!sem_wait", "gc"},
      {"python!f@app.py:1;~PyThread_acquire_lock_timed;libc.so.6!sem_wait", "lock"},
      {"python!Queue.get@/usr/lib/python3.11/queue.py:1;~PyThread_acquire_lock_timed", "queue"},
      {"0x30", "queue"}};
  for (const auto& [stack, waits_for] : stacks) {
    Save("perfd.data", fmt::format("p/1/t/1 1s blocked:lock=0x10 main;{};syscall:futex", stack));
    const auto sample = nlohmann::json::parse(Out({"export", "--format", "jsonl"}));
    EXPECT_EQ(sample["waits_for"], waits_for) << stack;
    EXPECT_EQ(sample["reason"], "lock");
  }
}

TEST_F(Answers, ASleepOnAFutexIsShownAsASleep) {
  SaveJob("p/1/p/1 1s blocked:lock=0x10 main;JVM_SleepNanos;syscall:futex exact waker=timer");
  EXPECT_THAT(Out({"report", "--view", "waits", "--idle"}), testing::HasSubstr("blocked: sleep"));
  EXPECT_THAT(Verdict(), testing::Not(testing::StartsWith("hang")));
}

TEST_F(Answers, APoolThatWaitsForWorkIsIdleHoweverBriefly) {
  Save("perfd.data",
       "p/1/t/2 1ms blocked:lock=0x10 work@p.c:1;libc.so.6!pthread_cond_wait;syscall:futex x20");
  EXPECT_EQ(JsonOf({"report"})["threads"][0]["idle"], true);
  EXPECT_THAT(Verdict(), testing::StartsWith("unclear: Nothing was busy"));
}

TEST_F(Answers, AMachinesHistoryLeadsWithWhatWasBusy) {
  TextRecording history(R"(
    watchdog/1/t/1 1ms blocked:network main;syscall:recvfrom
    watchdog/1/t/1 10s blocked:sleep main;syscall:nanosleep exact x60
    applet/2/t/2 20s blocked:network=unix:/run/bus main;syscall:recvmsg exact x30
    backup/3/t/3 1s running main;compress x20
    backup/3/t/3 1s blocked:disk=/backup main;store;syscall:fsync exact x8)");
  history.origin.continuous = true;
  history.Save(dir_ / "perfd.data");
  EXPECT_THAT(Verdict(),
              testing::ContainsRegex(
                  "^limit: 71% of the busy time went to running `backup` .in compress.*disk"));
}

TEST_F(Answers, ProcessesFormATreeAndTheirNamesStayText) {
  SaveJob(R"(
    command=make%20-j2
    make/1/make/1 1s blocked:child main;syscall:wait4 exact
    parent=1
    command=/usr/bin/cc%20big.c%1b[2J
    cc/2/cc/2 1ms running main;compile x990
  )");
  EXPECT_THAT(Out({"report", "--view", "processes"}), testing::ContainsRegex(R"(1  make -j2
.*1    cc big.c\\x1b\[2J)"));
  const nlohmann::json rows = JsonOf({"report", "--view", "processes"})["rows"];
  EXPECT_EQ(rows[0]["total_ns"], 1990 * kMillisecond);
  EXPECT_EQ(rows[1]["depth"], 1);
}

// Wakers that were themselves asleep, or wake one another, as estimates and damaged files have.
TEST_F(Answers, AnyPathSumsToTheElapsedTimeAndFitsOneScreen) {
  for (int seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    std::string text;
    for (int line = 0; line < 200; ++line) {
      const auto thread = [&] { return fmt::format("p/1/t/{}", 1 + random() % 5); };
      text += fmt::format("{} {}us ", line == 0 ? "p/1/t/1" : thread(), 1 + random() % 9000);
      const std::string stack = fmt::format("main@p.c:1;f{0}@p.c:{0}", 2 + random() % 30);
      const std::string options[] = {
          "running " + stack, "runnable " + stack + " exact",
          "blocked:sleep " + stack + " exact waker=timer",
          fmt::format("blocked:lock=0x{} {} exact waker={}>main", random() % 3, stack, thread()),
          fmt::format("blocked:pipe {} waker={}>main", stack, thread())};
      text += options[random() % std::size(options)] + "\n";
    }
    seed % 2 == 0 ? SaveJob(text) : Save("perfd.data", text);
    const nlohmann::json path = JsonOf({"report", "--view", "path"});
    int64_t sum_ns = 0;
    for (const nlohmann::json& row : path["rows"]) sum_ns += row["self_ns"].get<int64_t>();
    EXPECT_EQ(sum_ns, path["elapsed_ns"]) << seed;
    EXPECT_LE(std::ranges::count(Out({"report"}), '\n'), 40) << seed;
    EXPECT_LE(Try({"whatif"}).status, 1) << seed;
  }
}

TEST_F(Answers, RuntimesAreNotYourCodeUnlessYouSaySo) {
  Save("perfd.data", R"(
    go/1/t/1 1ms running runtime.main@/opt/go/src/runtime/proc.go:1;main.main@/app/main.go:2;sort.Sort@/opt/go/src/sort/sort.go:3 x30
    node/2/t/2 1ms running main@src/app.c:4;uv_run@src/unix/core.c:5;helper@src/unix/core.c:6 x20
  )");
  const nlohmann::json rows = JsonOf({"report", "--view", "mine"})["rows"];
  EXPECT_EQ(rows[0]["function"], "main.main");
  EXPECT_EQ(rows[1]["function"], "main");
  EXPECT_EQ(
      JsonOf({"report", "--view", "mine", "--own", "/opt/go/src/sort"})["rows"][0]["function"],
      "sort.Sort");
  EXPECT_THAT(Out({"report", "--own", "/nowhere"}), testing::HasSubstr("--own matches no code"));
}

TEST(ShortCommand, KeepsTheWordsThatAPersonWrote) {
  EXPECT_EQ(ShortCommand("/bin/sh -c 'a b'", "", 40), "sh -c 'a b'");
  EXPECT_EQ(ShortCommand(
                "/usr/lib/gcc/cc1plus -quiet -imultiarch x86_64-linux-gnu big.cc -dumpbase big.cc "
                "-mtune=generic -o /tmp/cc1.s",
                "g++ -c big.cc", 30),
            "cc1plus big.cc");
}

}  // namespace
}  // namespace perfd::test
