// Processes that are gone or changed by the time their samples are named.

#include <set>

#include <gmock/gmock.h>

#include "base/file.h"
#include "base/units.h"
#include "tests/live/support/recording.h"
#include "tests/support/live.h"
#include "tests/support/paths.h"

namespace perfd::test {
namespace {

class Processes : public LiveTest {
 protected:
  void Shell(const std::string& script) const {
    const Outcome outcome =
        RunProgram({"sh", "-ec", script, Workload("family")}, directory_.path());
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }

  TempDir directory_;
};

std::set<int32_t> PidsIn(const Recording& recording, std::string_view function) {
  std::set<int32_t> pids;
  for (const SampleView& sample : recording.Samples([&](auto& s) { return s.In(function); })) {
    pids.insert(sample.process.pid);
  }
  return pids;
}

TEST_F(Processes, ShortRunsKeepTheirNamesAndLines) {
  const Recording recording = Record({"--", Workload("family"), "short-runs", "500"});
  EXPECT_EQ(PidsIn(recording, "Work(").size(), 500U);
  EXPECT_GE(recording.WholeFraction(), 0.995);
  const int64_t named_ns = recording.WeightNs([](auto& s) {
    return s.site.state == State::kRunning && s.In("main") && s.In("Work(") &&
           s.Find("Work(")->line != 0;
  });
  EXPECT_GE(named_ns, 0.95 * 500 * 20 * kMillisecond);
}

TEST_F(Processes, ForksWithNoExecAreFollowedToTheDepthAskedFor) {
  const auto followed = [](std::vector<std::string> flags) {
    flags.insert(flags.end(), {"--", Workload("family"), "generations", "3"});
    const Recording recording = Record(flags);
    EXPECT_GE(recording.WholeFraction(), 0.98);
    return PidsIn(recording, "Generations").size();
  };
  EXPECT_EQ(followed({}), 4U);
  EXPECT_EQ(followed({"--fork-depth", "0"}), 1U);
  EXPECT_EQ(followed({"--fork-depth", "2"}), 3U);
}

TEST_F(Processes, ChildrenThatExistAlreadyAreIncluded) {
  const Subprocess parent({"sh", "-c", "\"$0\" forever; true", Workload("family")});
  ASSERT_TRUE(Eventually([&] { return !parent.Out().empty(); }));
  const std::string pid = std::to_string(parent.pid());
  EXPECT_EQ(PidsIn(Record({"--pid", pid, "-d", "200ms"}), "Work(").size(), 1U);
  EXPECT_EQ(PidsIn(Record({"--pid", pid, "-d", "200ms", "--fork-depth", "0"}), "Work(").size(), 0U);
}

TEST_F(Processes, TwentyThousandTinyChildrenAreAllCounted) {
  const Recording recording = Record({"--", Workload("family"), "tiny-children", "20000"});
  std::set<std::pair<int32_t, int64_t>> processes;
  for (const SampleView& s : recording.Samples())
    processes.emplace(s.process.pid, s.process.start_ns);
  EXPECT_EQ(processes.size(), 20'001U);
  EXPECT_EQ(recording.WeightNs(), recording.LedgerOf().elapsed_ns());
  EXPECT_GE(recording.WholeFraction(), 0.98);
}

TEST_F(Processes, AThreadThatCallsExecIsFollowed) {
  const Recording recording = Record({"--", Workload("family"), "exec-from-thread"});
  const auto running_ns = [&](bool before) {
    return recording.WeightNs([&](auto& s) {
      return s.site.state == State::kRunning && s.In("Work(") && s.In("BeforeExec") == before;
    });
  };
  EXPECT_GE(running_ns(true), 85 * kMillisecond);
  EXPECT_GE(running_ns(false), 85 * kMillisecond);
  EXPECT_GE(recording.WholeFraction(), 0.98);
}

TEST_F(Processes, ABinaryReplacedOnDiskKeepsItsOwnNames) {
  for (const std::string_view edit : {"true", "objcopy -R .note.gnu.build-id program"}) {
    Shell("cp \"$0\" program; " + std::string(edit));
    const Subprocess target({directory_ / "program", "forever"});
    ASSERT_TRUE(Eventually([&] { return !target.Out().empty(); }));
    Shell("rm program; cp /bin/sh program");
    const Recording recording = Record({"--pid", std::to_string(target.pid()), "-d", "300ms"});
    EXPECT_GE(recording.WeightNs([](auto& s) { return s.In("Work("); }),
              0.95 * recording.WeightNs());
    Shell("rm program");
  }
}

TEST_F(Processes, ProgramsWithOneBuildIdKeepTheirOwnNames) {
  ASSERT_TRUE(WriteFile(directory_ / "twin.c", R"(
    #include <unistd.h>
    __attribute__((noinline)) void NAME(void) { usleep(300000); __asm__ volatile(""); }
    int main(void) { NAME(); })")
                  .ok());
  // They have one size and one time of writing, and the last is written over the first.
  Shell(
      "for name in alpha gamma delta; do"
      "  cc -O2 -Wl,--build-id=0x0123456789abcdef -DNAME=in_$name twin.c -o $name;"
      "done; touch -r alpha gamma delta");
  const Recording recording =
      Record({"--", "env", "-C", directory_.path(), "sh", "-c",
              "./alpha; ./gamma; sleep 1.2; cp -p delta alpha; ./alpha; sleep 1"});
  for (const char* name : {"in_alpha", "in_gamma", "in_delta"}) {
    EXPECT_EQ(PidsIn(recording, name).size(), 1U) << name;
  }
}

TEST_F(Processes, LibrariesLoadedLateAtOneAddressAreToldApart) {
  ASSERT_TRUE(WriteFile(directory_ / "plugin.c", R"(
    #include <time.h>
    __attribute__((noinline)) void NAME(void) { for (clock_t t = clock(); clock() < t + 100000;); }
    void Enter(void) { NAME(); __asm__ volatile(""); })")
                  .ok());
  Shell(
      "cc -O2 -g -shared -fPIC -DNAME=InFirst plugin.c -o first.so;"
      "cc -O2 -g -shared -fPIC -DNAME=InOther plugin.c -o second.so");
  const Recording recording =
      Record({"--", "env", "-C", directory_.path(), Workload("family"), "plugins"});
  for (const auto& [function, path] :
       {std::pair{"InFirst", "./first.so"}, {"InOther", "./second.so"}}) {
    const int64_t clock_ns = recording.Clocks().at(path);
    EXPECT_NEAR(recording.WeightNs([name = function](auto& s) { return s.In(name); }), clock_ns,
                0.1 * clock_ns);
  }
}

}  // namespace
}  // namespace perfd::test
