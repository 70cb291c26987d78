// What needs a machine of one's own: other kernels, namespaces, cgroups, hotplug and pid reuse.
// The guest is emulated and slow, so rates are low and margins wide.

#include <csignal>
#include <set>

#include <gmock/gmock.h>

#include "base/file.h"
#include "base/units.h"
#include "tests/guest/guest.h"
#include "tests/live/support/clocks.h"
#include "tests/support/paths.h"

namespace perfd::test {
namespace {

constexpr char kContainerId[] = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

class Kernel : public GuestTest {
 protected:
  // The script's $0 is the `family` workload and $1 is `timing`.
  std::vector<std::string> Script(const std::string& text) const {
    return {"env", "-C", directory_.path(),  "sh",
            "-ec", text, Workload("family"), Workload("timing")};
  }
  void Shell(const std::string& text) const {
    const Outcome outcome = RunProgram(Script(text));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }
  Recording RecordScript(const std::string& text, std::vector<std::string> flags = {}) const {
    flags.insert(flags.end(), {"-F", "99", "--"});
    for (const std::string& word : Script(text)) flags.push_back(word);
    Recording recording = Record(flags);
    EXPECT_EQ(recording.outcome.status, 0) << recording.outcome.err;
    return recording;
  }

  TempDir directory_;
};

// With its parameter, since perfd has a Work of its own.
bool Working(const SampleView& s) { return s.site.state == State::kRunning && s.In("Work(long)"); }

TEST_F(Kernel, TimeAddsUpWithStacksReasonsAndWakers) {
  const Recording recording = Record({"-F", "199", "--", Workload("timing"), "mix", "100"});
  int64_t elapsed_ns = 0;
  for (const auto& [name, value] : recording.Clocks()) {
    if (name.starts_with("elapsed:")) elapsed_ns += value;
  }
  ASSERT_GT(elapsed_ns, 0) << recording.outcome.err;
  EXPECT_NEAR(recording.WeightNs([](auto& s) { return s.In("Mix("); }), elapsed_ns,
              0.03 * elapsed_ns);
  EXPECT_EQ(recording.WeightNs(), recording.LedgerOf().elapsed_ns());
  EXPECT_GE(recording.WholeFraction(), 0.99);
  EXPECT_GT(recording.WeightNs([](auto& s) {
    return s.In("SleepLong") && s.In("do_nanosleep") && s.site.reason == Reason::kSleep &&
           s.site.waker == WakerKind::kTimer;
  }),
            100 * kMillisecond);
  EXPECT_GT(recording.WeightNs([](auto& s) {
    return s.site.reason == Reason::kLock && s.FindIn(s.site.waker_stack, "do_exit") != nullptr;
  }),
            0);
  EXPECT_FALSE(recording.profile.memory.empty());
}

TEST_F(Kernel, TheWholeMachineIncludesKernelThreadsAndStuckOnes) {
  const Subprocess stuck({Workload("timing"), "stuck"});
  const Subprocess reader(Script("mkfifo fifo; exec cat <>fifo"));
  ASSERT_TRUE(Eventually([&] { return !stuck.Out().empty(); }));
  const Recording recording = Record({"--all", "-F", "19", "-d", "2s"});
  const auto whole_ns = [&](const SampleTest& wanted) {
    return recording.WeightNs([&](auto& s) { return s.site.cut == Cut::kNone && wanted(s); });
  };
  EXPECT_GT(whole_ns([](auto& s) { return s.In("NeverWakes"); }), kSecond);
  EXPECT_GT(whole_ns([](auto& s) { return s.process.pid == 2 && s.In("kthreadd"); }), kSecond);
  EXPECT_GT(whole_ns([&](auto& s) { return s.detail() == directory_ / "fifo"; }), 0);
}

// On a machine this slow, opening every process's files takes longer than the ring lasts.
TEST_F(Kernel, TheStartOfAWholeMachineCaptureLosesNoStacks) {
  const Subprocess busy({Workload("family"), "forever"});
  ASSERT_TRUE(Eventually([&] { return !busy.Out().empty(); }));
  const std::string path = directory_ / "data";
  const Recording recording = Load(path, Ctl({"record", "--all", "-d", "3s", "-o", path}));
  // Time whose very state is lost is from a kprobe that the kernel skipped, not from the ring.
  const auto ours = [&](const SampleView& s) {
    return s.process.pid == busy.pid() && s.site.state != State::kLost;
  };
  EXPECT_GT(recording.WeightNs(Working), 0);
  EXPECT_EQ(recording.WeightNs([&](auto& s) { return ours(s) && s.site.cut == Cut::kLost; }), 0);
  EXPECT_GE(recording.WholeFraction(ours), 0.99);
}

TEST_F(Kernel, AContainersFileIsTheOneReallyMapped) {
  const Recording recording = RecordScript(R"(
    mkdir lower upper work app; cp "$0" lower/program; cp /bin/true app/program
    exec unshare --mount --pid --fork sh -ec '
      mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay app
      exec app/program work 1500')");
  const auto working = recording.Samples(Working);
  ASSERT_FALSE(working.empty());
  EXPECT_GT(recording.WeightNs(Working), kSecond);
  EXPECT_GT(working[0].process.pid, getpid());  // it is 1 to itself
}

TEST_F(Kernel, PidsAreThoseOfPerfdsOwnNamespace) {
  const Subprocess outside({Workload("timing"), "stuck"});
  const Outcome outcome =
      RunProgram({"unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec",
                  R"(unshare --pid --fork "$0" forever >/dev/null &
          "$1" record --standalone --all -F 99 --max-overhead 100 -d 2s -o "$2"; pgrep -x family)",
                  Workload("family"), Program("perfd-ctl"), directory_ / "data"});
  const Recording recording = Load(directory_ / "data", outcome);
  const auto working = recording.Samples(Working);
  ASSERT_FALSE(working.empty());
  EXPECT_EQ(working[0].process.pid, std::stoi(outcome.out));
  EXPECT_EQ(recording.WeightNs([](auto& s) { return s.In("NeverWakes") || s.In("kthreadd"); }), 0);
}

TEST_F(Kernel, AReusedPidIsAnotherProcess) {
  const Recording recording = RecordScript(R"(
    echo 9000 >/proc/sys/kernel/ns_last_pid; "$0" work 400
    echo 9000 >/proc/sys/kernel/ns_last_pid; "$1" mix 20 >/dev/null; true)");
  std::set<int64_t> starts;
  for (const SampleView& s : recording.Samples([](auto& s) { return s.process.pid == 9001; })) {
    starts.insert(s.process.start_ns);
    if (s.In("Work(") || s.In("Mix")) {
      EXPECT_EQ(s.tables[s.process.name], s.In("Mix") ? "timing" : "family");
    }
  }
  EXPECT_EQ(starts.size(), 2U);
  EXPECT_GT(recording.WeightNs(Working), 200 * kMillisecond);
  EXPECT_GT(recording.WeightNs([](auto& s) { return s.In("ComputeLong"); }), 0);
}

TEST_F(Kernel, SamplingResumesOnACpuThatWasOfflineOrCycled) {
  Shell("echo 0 >/sys/devices/system/cpu/cpu1/online");
  const Recording recording = RecordScript(R"(
    cpu=/sys/devices/system/cpu/cpu1/online
    echo 1 >$cpu; sleep 1.5; taskset 2 "$0" work 700
    echo 0 >$cpu; echo 1 >$cpu; sleep 2.5; "$1" spin-on-one 700)");
  EXPECT_GT(recording.Samples(Working).size(), 35U);
  EXPECT_GT(
      recording.Samples([](auto& s) { return s.site.state == State::kRunning && s.In("Spinner"); })
          .size(),
      20U);
}

TEST_F(Kernel, ASleeperThatIsMovedIsStillAsleep) {
  const Recording recording = RecordContinuously("moved-nappers", 8, {"--max-overhead", "100"});
  EXPECT_GE(recording.WeightNs([](auto& s) {
    return s.tables[s.thread.name] == "napper" && s.site.state == State::kBlocked;
  }),
            0.97 * recording.Clocks().at("asked"));
}

TEST_F(Kernel, TimeAddsUpAndAStallIsKeptWhileTheHooksWorkPartTime) {
  // An emulated switch is so slow that the hooks may fit the usual budget.
  const Recording recording =
      Record({"--max-overhead", "1", "-F", "99", "--", Workload("chatter"), "steadily", "8000"});
  EXPECT_GT(recording.profile.quality.part_time_ns, 3 * kSecond);
  for (const auto& [tid, elapsed_ns] : ByThread(recording, "elapsed")) {
    EXPECT_NEAR(recording.LedgerOf(tid).elapsed_ns(), elapsed_ns, 0.03 * elapsed_ns);
  }
  EXPECT_NEAR(recording.WeightNs([](auto& s) { return s.In("Stall()"); }), kSecond, 0.1 * kSecond);
  EXPECT_GT(
      recording.WeightNs([](auto& s) { return s.In("Ask") && s.site.state != State::kRunning; }),
      0);
}

TEST_F(Kernel, ThrottlingIsToldFromABusyCpu) {
  Shell(
      "cd /sys/fs/cgroup; echo +cpu >cgroup.subtree_control; mkdir limited;"
      "echo 20000 100000 >limited/cpu.max");
  const Recording recording = RecordScript(R"(
    "$1" spinners 500; echo $$ >/sys/fs/cgroup/limited/cgroup.procs; exec "$0" work 400)");
  const auto runnable_ns = [&](std::string_view function, std::string_view detail) {
    return recording.WeightNs([&](auto& s) {
      return s.site.state == State::kRunnable && s.In(function) && s.detail() == detail;
    });
  };
  EXPECT_GT(runnable_ns("Work(", kThrottled), 3 * runnable_ns("Work(", "") + 200 * kMillisecond);
  EXPECT_GT(runnable_ns("Spinner", ""), 200 * kMillisecond);
  EXPECT_EQ(runnable_ns("Spinner", kThrottled), 0);
}

TEST_F(Kernel, ACgroupIsFollowedAsProcessesEnterAndLeave) {
  const std::string leaf = "/pods/docker-" + std::string(kContainerId) + ".scope";
  Shell("mkdir -p /sys/fs/cgroup" + leaf);
  const Subprocess outsider({Workload("timing"), "stuck"});
  Subprocess recorder({Program("perfd-ctl"), "record", "--standalone", "--cgroup", "/pods", "-F",
                       "99", "--max-overhead", "100", "-o", directory_ / "data"});
  ASSERT_TRUE(Eventually([&] { return !ReadFile(directory_ / "data").value_or("").empty(); }));
  Shell("echo $$ >/sys/fs/cgroup" + leaf + R"(/cgroup.procs; "$0" work 600
         echo $$ >/sys/fs/cgroup/cgroup.procs; exec "$1" mix 10)");
  recorder.Signal(SIGINT);
  const Recording recording = Load(directory_ / "data", recorder.Wait());

  const auto working = recording.Samples(Working);
  ASSERT_FALSE(working.empty());
  const Tables& tables = recording.profile.tables();
  EXPECT_EQ(tables[working[0].process.cgroup], leaf);
  EXPECT_EQ(tables[working[0].process.container], kContainerId);
  EXPECT_EQ(recording.WeightNs([](auto& s) { return s.tables[s.process.name] == "timing"; }), 0);
}

// Real lockdown cannot be undone, so only its sign is shown.
TEST_F(Kernel, LockdownIsNamedAsTheCause) {
  const Outcome outcome = RunProgram({"unshare", "--mount", "sh", "-ec", R"(
    mount -t tmpfs none /sys/kernel/security
    echo 'none integrity [confidentiality]' >/sys/kernel/security/lockdown
    exec "$0" record --standalone -o "$1" -- true)",
                                      Program("perfd-ctl"), directory_ / "data"});
  EXPECT_THAT(outcome.err, testing::HasSubstr("in lockdown"));
}

}  // namespace
}  // namespace perfd::test
