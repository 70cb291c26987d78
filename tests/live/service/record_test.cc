#include <sys/prctl.h>
#include <sys/syscall.h>

#include <csignal>
#include <thread>

#include <fmt/format.h>

#include "base/file.h"
#include "base/units.h"
#include "proto/channel.h"
#include "tests/live/service/fixture.h"

namespace perfd::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Key;
using testing::Not;

class RecordTest : public ServiceTest {
 protected:
  std::string Files() const { return RunProgram({"ls", dir_.path()}).out; }
  // Runs a shell script, in which "$@" is perfd-ctl with these arguments.
  Outcome RunIn(const std::string& script, const std::vector<std::string>& arguments) const {
    std::vector<std::string> line = CtlLine(arguments);
    line.insert(line.begin(), {"sh", "-c", script, "sh"});
    return RunProgram(line, dir_.path());
  }
};

TEST_F(RecordTest, ACommandKeepsItsStreamsAndItsStatus) {
  const Outcome outcome =
      RunIn(R"(echo in | "$@")", {"record", "-q", "--label", "job=7", "--", "sh", "-c",
                                  "cat; echo err >&2; sleep 0.1; exit 3"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.out, "in\n");
  EXPECT_THAT(outcome.err, testing::StartsWith("err\n"));
  const Contents contents = ContentsOf(dir_ / "perfd.data");
  EXPECT_TRUE(contents.whole);
  EXPECT_EQ(contents.origin.frequency_hz, 997);
  EXPECT_THAT(contents.process_ns, Contains(Key("sleep")));
  EXPECT_THAT(contents.process_ns, Not(Contains(Key("perfd-ctl"))));
  EXPECT_THAT(contents.labels, Contains("job=7"));
}

TEST_F(RecordTest, ACommandInheritsNothingOfOurs) {
  const std::string look = "ls /proc/$$/fd; exec grep -E '^Sig(Blk|Ign)' /proc/self/status";
  EXPECT_EQ(Run({"record", "--", "bash", "-c", look}).out, RunProgram({"bash", "-c", look}).out);
}

TEST_F(RecordTest, ACommandThatIsKilledGivesTheShellsStatus) {
  EXPECT_EQ(Run({"record", "--", "sh", "-c", "kill -9 $$"}).status, 128 + SIGKILL);
}

TEST_F(RecordTest, ACommandOutlivesTheDuration) {
  const Outcome outcome = Run({"record", "-d", "100ms", "--", "sh", "-c", "sleep 1; echo done"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "done\n");
  EXPECT_TRUE(ContentsOf(dir_ / "perfd.data").whole);
}

TEST_F(RecordTest, ForkDepthZeroLeavesChildrenOut) {
  ASSERT_EQ(Run({"record", "--fork-depth", "0", "--", "sh", "-c", "sleep 0.1; true"}).status, 0);
  EXPECT_THAT(ContentsOf(dir_ / "perfd.data").process_ns, testing::ElementsAre(Key("sh")));
}

TEST_F(RecordTest, KeepsTheEarlierRecording) {
  ASSERT_TRUE(WriteFile(dir_ / "perfd.data", "earlier").ok());
  ASSERT_EQ(Run({"record", "--pid", Sleeper(), "-d", "100ms"}).status, 0);
  EXPECT_EQ(*ReadFile(dir_ / "perfd.data.old"), "earlier");
  EXPECT_EQ(Files(), "perfd.data\nperfd.data.old\n");
}

TEST_F(RecordTest, WhatCannotStartLeavesTheEarlierRecordingInPlace) {
  ASSERT_TRUE(WriteFile(dir_ / "perfd.data", "earlier").ok());
  ExpectRefusal(Run({"record", "--", "no-such-program"}), 127, "no-such-program");
  ExpectRefusal(Run({"record", "--", "./perfd.data"}), 126, "Permission denied");
  ExpectRefusal(Run({"record", "--pid", "99999999"}), 1, "99999999");
  EXPECT_EQ(*ReadFile(dir_ / "perfd.data"), "earlier");
  EXPECT_EQ(Files(), "perfd.data\n");
}

TEST_F(RecordTest, BadUsageIsStatus2) {
  for (const std::vector<std::string>& arguments :
       std::vector<std::vector<std::string>>{{"record"},
                                             {"record", "--pid", Sleeper(), "--", "true"},
                                             {"record", "--pid", "x"},
                                             {"record", "--pid", Sleeper(), "-F", "0"},
                                             {"record", "--pid", Sleeper(), "-d", "0"},
                                             {"record", "--pid", Sleeper(), "--max-stack", "1"},
                                             {"record", "--pid", Sleeper(), "--label", "x"},
                                             {"record", "--since", "1m", "--", "true"}}) {
    const Outcome outcome = Run(arguments);
    EXPECT_EQ(outcome.status, 2) << outcome.err;
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  }
  EXPECT_EQ(Files(), "");
}

TEST_F(RecordTest, WithoutPrivilegesTheCommandNeverRuns) {
  ExpectRefusal(RunAsNobody({"record", "--", "touch", "ran"}), 125, "sudo");
  EXPECT_EQ(Files(), "");
}

TEST_F(RecordTest, SaysSoWhenTheKernelHasNoBtf) {
  ExpectRefusal(
      RunIn(R"(unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' sh "$@")",
            {"record", "--pid", Sleeper(), "-d", "1"}),
      1, "BTF");
}

TEST_F(RecordTest, StatusNamesWhatTheKernelLacks) {
  EXPECT_THAT(
      RunIn(R"(unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' sh "$@")",
            {"status"})
          .out,
      testing::HasSubstr("lacks CONFIG_DEBUG_INFO_BTF, so nothing can be captured"));
  EXPECT_THAT(Run({"status"}).out, testing::Not(testing::HasSubstr("cannot capture")));
}

TEST_F(RecordTest, UnderSudoTheCommandCanRunAsTheCaller) {
  const Outcome outcome =
      RunIn(R"(SUDO_UID=65534 SUDO_GID=65534 "$@" && stat -c %u perfd.data)",
            {"record", "--as-caller", "--", "sh", "-c", "id -u; id -G; echo $USER; sleep 0.2"});
  EXPECT_EQ(outcome.out, "65534\n65534\nnobody\n65534\n") << outcome.err;
  EXPECT_GT(ContentsOf(dir_ / "perfd.data").process_ns["sleep"], 190'000'000);
  const Outcome refused = RunIn(R"(env -u SUDO_UID "$@")", {"record", "--as-caller", "--", "id"});
  EXPECT_THAT(refused.err, testing::HasSubstr("needs sudo"));
  EXPECT_EQ(refused.out, "");
}

TEST_F(RecordTest, AnyUserMayRecordTheirOwnCommandUntilItIsSetuid) {
  StartDaemon({"--own-processes"});
  ASSERT_EQ(RunProgram({"install", "-m", "4755", "/bin/sleep", dir_ / "setuid"}).status, 0);
  const Outcome outcome =
      RunAsNobody({"record", "--", "sh", "-c", "/bin/sleep 0.3; ./setuid 1; true"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_LT(ContentsOf(dir_ / "perfd.data").process_ns["setuid"], 100'000'000);
  EXPECT_THAT(Ctl({"export", "--format", "folded", "--process", "sleep"}, dir_.path()).out,
              testing::ContainsRegex("__libc_start_main.*do_nanosleep"));
}

TEST_F(RecordTest, AUsersProcessThatForbidsTracingLeavesTheirRecording) {
  StartDaemon({"--own-processes"});
  const std::string script = fmt::format(
      "select undef, undef, undef, 0.3; syscall {}, {}, 0; sleep 1", SYS_prctl, PR_SET_DUMPABLE);
  const Outcome outcome = RunAsNobody({"record", "--", "perl", "-e", script});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const std::string stacks = Ctl({"export", "--format", "folded"}, dir_.path()).out;
  EXPECT_THAT(stacks, HasSubstr("select"));
  EXPECT_THAT(stacks, Not(HasSubstr("nanosleep")));
}

TEST_F(RecordTest, SaysSoWhenProcIsAnotherNamespaces) {
  ExpectRefusal(RunIn(R"(unshare --pid --fork "$@")", {"record", "--", "true"}), 125,
                "/proc belongs to another PID namespace");
}

TEST_F(RecordTest, AFullDiskDoesNotHarmTheCommand) {
  const Outcome outcome =
      Run({"record", "-q", "-o", "/dev/full", "--", "sh", "-c", "sleep 1.5; echo done"});
  ExpectRefusal(outcome, 125, "No space left");
  EXPECT_EQ(outcome.out, "done\n");
  ExpectRefusal(Run({"record", "-o", "missing/x", "--", "true"}), 125, "missing/x");
}

TEST_F(RecordTest, SaysSoWhenNoDaemonIsAtTheSocketGiven) {
  ExpectRefusal(Ctl({"record", "--socket", "absent", "--pid", Sleeper()}, dir_.path()), 1,
                "absent");
}

TEST_F(RecordTest, SaysSoWhenTheDaemonSpeaksAnotherProtocol) {
  const UniqueFd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const UniqueFd directory = Open(dir_.path()).value();
  const SocketAddress at =
      SocketAddress::OfPath("/proc/self/fd/" + std::to_string(directory.get()) + "/other").value();
  ASSERT_EQ(bind(listener.get(), reinterpret_cast<const sockaddr*>(&at.address), at.size_bytes), 0);
  ASSERT_EQ(listen(listener.get(), 4), 0);
  const std::jthread other([&] {
    while (const UniqueFd client{accept(listener.get(), nullptr, nullptr)}) {
      send(client.get(), "perfd 9000\n", 11, MSG_NOSIGNAL);
    }
  });
  ExpectRefusal(Ctl({"record", "--socket", "other", "--pid", Sleeper()}, dir_.path()), 1,
                "version");
  shutdown(listener.get(), SHUT_RDWR);
}

TEST_F(RecordTest, CtrlCAndSigtermEndItCleanly) {
  for (const int signal : {SIGINT, SIGTERM}) {
    const std::string file = std::to_string(signal);
    const auto record = StartRecording(file);
    kill(-record->pid(), signal);  // as a terminal does, to the whole job
    const Outcome outcome = record->Wait();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(ContentsOf(dir_ / file).whole);
  }
  EXPECT_TRUE(IsRunning(sleeper_.pid()));
}

TEST_F(RecordTest, SigtermReachesTheCommand) {
  const auto record = StartRecording("out", {"--", "sleep", "1000"});
  record->Signal(SIGTERM);
  EXPECT_EQ(record->Wait().status, 128 + SIGTERM);
  EXPECT_TRUE(ContentsOf(dir_ / "out").whole);
}

TEST_F(RecordTest, EndsWhenTheTargetExits) {
  const auto record = StartRecording("out");
  sleeper_.Signal(SIGKILL);
  EXPECT_EQ(record->Wait().status, 0);
  EXPECT_TRUE(ContentsOf(dir_ / "out").whole);
}

TEST_F(RecordTest, KillingTheClientEndsItsPrivateDaemon) {
  const auto record = StartRecording("out");
  const std::vector<pid_t> children = ChildrenOf(record->pid());
  ASSERT_EQ(children.size(), 1);
  record->Signal(SIGKILL);
  EXPECT_TRUE(Eventually([&] { return !IsRunning(children[0]); }));
  EXPECT_TRUE(IsRunning(sleeper_.pid()));
  const Outcome report = Run({"report", "out"});
  EXPECT_EQ(report.status, 0);
  EXPECT_THAT(report.err, HasSubstr("cut short"));
}

TEST_F(RecordTest, KillingTheDaemonKeepsTheBatchesSoFar) {
  StartDaemon();
  const auto record = StartRecording("out");
  daemon_->Signal(SIGKILL);
  const Outcome outcome = record->Wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("lost the daemon"));
  const Contents contents = ContentsOf(dir_ / "out");
  EXPECT_FALSE(contents.whole);
  EXPECT_THAT(contents.process_ns, Contains(Key("sleep")));
  EXPECT_TRUE(IsRunning(sleeper_.pid()));
}

TEST_F(RecordTest, ShowsProgressOnlyOnATerminal) {
  const std::vector<std::string> arguments = {"record", "--pid", Sleeper(), "-d", "600ms"};
  EXPECT_THAT(RunIn(R"(script -qec "$*" /dev/null)", arguments).out,
              HasSubstr("\rrecording 0 s · "));
  EXPECT_THAT(Run(arguments).err, Not(HasSubstr("\r")));
}

TEST_F(RecordTest, TopShowsItsTarget) {
  const Outcome top = Run({"top", "--pid", Sleeper(), "-n", "1", "--interval", "300ms"});
  EXPECT_EQ(top.status, 0) << top.err;
  EXPECT_THAT(top.out,
              testing::ContainsRegex("sleep " + Sleeper() + " +blocked: sleep .*nanosleep"));
}

TEST_F(RecordTest, TopQuitsOnQAndRestoresTheScreen) {
  const Outcome top = RunIn(R"(seen='until grep -qs nanosleep seen; do sleep 0.1; done'
                               (timeout 60 sh -c "$seen"; echo q) | script -fqec "$*" seen)",
                            {"top", "--pid", Sleeper(), "--interval", "100ms"});
  EXPECT_EQ(top.status, 0);
  EXPECT_THAT(top.out, HasSubstr("nanosleep"));
  EXPECT_THAT(top.out, HasSubstr("\033[?1049l"));
}

}  // namespace
}  // namespace perfd::test
