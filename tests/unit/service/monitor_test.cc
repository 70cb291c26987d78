#include <gmock/gmock.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/monitor/status.h"
#include "cli/monitor/top_screen.h"
#include "cli/text/columns.h"
#include "proto/control.pb.h"
#include "tests/support/live.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace perfd {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr char kAwkwardText[] = "a\"b\\c\nd\x1b[2J\xff";

pb::DaemonStatus FullStatus() {
  pb::DaemonStatus status;
  for (const bool continuous : {true, false}) {
    pb::CaptureStatus& capture = *status.add_captures();
    capture.set_continuous(continuous);
    capture.set_target(kAwkwardText);
    capture.set_period_ns(100 * kMillisecond);
    (*capture.mutable_losses())["ring full"] = 3;
  }
  status.mutable_history()->set_segments(1);
  status.mutable_history()->set_end_ns(100 * kSecond);
  status.add_shippers()->set_destination(kAwkwardText);
  status.mutable_shippers(0)->set_shipped_until_ns(70 * kSecond);
  status.add_problems()->set_kind("disk-full");
  return status;
}

TEST(StatusTest, TextIsSafeForATerminal) {
  const std::string text = StatusText(FullStatus());
  EXPECT_THAT(text, HasSubstr("10.0 Hz"));
  EXPECT_THAT(text, HasSubstr("lost: 3 ring full"));
  EXPECT_THAT(text, HasSubstr("lag 30"));
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
}

TEST(StatusTest, PythonReadsTheJson) {
  PERFD_REQUIRE(access("/usr/bin/python3", X_OK) == 0, "needs python3");
  const test::Outcome read = test::RunProgram(
      {"/usr/bin/python3", "-c",
       "import json, sys; s = json.loads(sys.argv[1].encode());"
       "print(s['shippers'][0]['lag_ns'], s['captures'][1]['losses']['ring full'])",
       StatusJson(FullStatus())});
  EXPECT_EQ(read.out, "30000000000 3\n") << read.err;
}

TEST(StatusTest, PromtoolAcceptsTheMetrics) {
  PERFD_REQUIRE(access("/usr/bin/promtool", X_OK) == 0, "needs promtool");
  const test::TempDir dir;
  const std::string metrics = StatusPrometheus(FullStatus());
  EXPECT_THAT(metrics,
              HasSubstr("lost_events_total{capture=\"continuous\",cause=\"ring full\"} 3\n"));
  ASSERT_TRUE(WriteFile(dir / "metrics", metrics).ok());
  const test::Outcome checked =
      test::RunProgram({"sh", "-c", "promtool check metrics <metrics"}, dir.path());
  EXPECT_EQ(checked.status, 0) << checked.err;
}

TEST(TopTest, SleepersDoNotCrowdOutTheBusy) {
  TableBuilder builder;
  Batch batch = {.begin_ns = kSecond, .end_ns = 3 * kSecond};
  const auto add = [&](int pid, const std::string& function, State state, Reason reason) {
    const ProcessId process = builder.Add(Process{.pid = pid, .name = builder.Add("shop\x1b")});
    const ThreadId thread = builder.Add(Thread{.process = process, .tid = pid});
    const StackId stack =
        builder.Add(Stack{.frame = builder.Add(Frame{.function = builder.Add(function)})});
    const SiteId site = builder.Add(Site{.stack = stack, .state = state, .reason = reason});
    const int64_t running_ns = state == State::kRunning ? kSecond : 0;
    batch.samples.push_back({kSecond, 2 * kSecond - running_ns, thread, site});
    batch.ledgers.push_back({.thread = thread, .running_ns = running_ns});
  };
  for (int pid = 100; pid < 300; ++pid)
    add(pid, std::string(99, 'n'), State::kBlocked, Reason::kPoll);
  add(1, "parse", State::kRunning, Reason::kNone);
  add(2, "commit", State::kBlocked, Reason::kDisk);

  const std::string screen = TopScreen({batch, builder.tables(), Origin(), true}, {70, 14});
  EXPECT_THAT(screen, ContainsRegex("0.50 +shop.* 1 +running +parse\n"));
  EXPECT_THAT(screen, ContainsRegex("1.00  held up\n +1.00 +shop.* 2 +blocked: disk +commit\n"));
  EXPECT_THAT(screen, HasSubstr("200.00  waiting for work"));
  EXPECT_THAT(screen, Not(HasSubstr("\x1b")));
  EXPECT_EQ(std::ranges::count(screen, '\n'), 14);
  for (const std::string_view line : Split(screen, '\n')) EXPECT_LE(Columns(line), 70);
}

}  // namespace
}  // namespace perfd
