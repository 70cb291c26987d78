// The stacks that tests/unit/stacks unwinds from a stopped process, here as the probes copy them.

#include <algorithm>
#include <set>

#include "base/units.h"
#include "tests/live/stacks/live_stack_test.h"

namespace perfd::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

class HardCase : public LiveStackTest {
 protected:
  // Each is longer than a period, so it is one sample.
  static std::vector<SampleView> Sleeps(const Recording& recording) {
    return recording.Samples([](auto& s) { return s.site.reason == Reason::kSleep; });
  }

  static void ExpectWholeSleep(const Recording& recording, const std::string& pattern) {
    const auto sleeps = Sleeps(recording);
    ASSERT_EQ(sleeps.size(), 1U);
    EXPECT_EQ(Name(sleeps[0].site.cut), "");
    EXPECT_THAT(StackText(sleeps[0]), ContainsRegex(pattern));
  }
};

TEST_F(HardCase, ASleepInLibcHasItsCallersHoweverTheProgramWasBuilt) {
  for (const std::string compiler : {"gcc", "clang", "gcc -fno-asynchronous-unwind-tables",
                                     "gcc -static", "gcc -static-pie", "musl-gcc"}) {
    SCOPED_TRACE(compiler);
    Sh(compiler + " -O2 -g $F/chain.c -o chain");
    const Recording recording = RecordShell("./chain");
    ExpectWholeSleep(recording, "main > outer > middle > inlined > inner > usleep > .*syscall:");
    for (const SampleView& sleep : Sleeps(recording)) {
      ASSERT_TRUE(sleep.In("middle"));
      EXPECT_EQ(sleep.Find("middle")->line, MarkedLine("chain.c", "middle"));
    }
  }
}

TEST_F(HardCase, DeepRecursionIsWhole) {
  Sh("gcc -O2 $F/chain.c -o chain");
  const Recording recording =
      RecordShell("for depth in 60 300 1000 10000; do ./chain $depth; done");
  std::vector<int64_t> depths;
  for (const SampleView& sleep : Sleeps(recording)) {
    EXPECT_EQ(Name(sleep.site.cut), "");
    depths.push_back(std::ranges::count(sleep.Functions(), "recurse"));
  }
  EXPECT_THAT(depths, testing::UnorderedElementsAre(60, 300, 1000, 10000));
}

TEST_F(HardCase, AStackPastTheCapIsMarkedUnderOneRoot) {
  Sh("gcc -O2 $F/chain.c -o chain");
  const std::string data = directory_ / "data";
  const Recording recording =
      Load(data, Ctl({"record", "--standalone", "-o", data, "--", directory_ / "chain", "50000"}));
  const auto sleeps = Sleeps(recording);
  ASSERT_EQ(sleeps.size(), 1U);
  EXPECT_EQ(Name(sleeps[0].site.cut), "too-deep");
  EXPECT_THAT(Ctl({"export", data, "--format", "folded", "--reason", "sleep"}).out.substr(0, 100),
              StartsWith("[cut];recurse;recurse;"));
  EXPECT_THAT(Ctl({"report", data}).out, HasSubstr("--max-stack"));
}

TEST_F(HardCase, UnusualFramesAreCrossed) {
  Sh("gcc -O2 $F/unusual.c -o unusual");
  const std::pair<std::string, std::string> kinds[] = {
      {"signal", "main > caller > in_signal > .* > handler > target"},
      {"signal-stack", "main > caller > in_signal > .* > handler > target"},
      {"vfork", "main > caller > in_vfork > target"},
      {"context", "^__start_context > target"},
      {"generated", "main > caller > in_generated_code >  > target"},
      {"realigned", "main > caller > in_realigned_frame > target"},
      {"assembly", "main > caller > in_assembly > target"}};
  std::string command = "./unusual";
  std::vector<testing::Matcher<std::string>> expected;
  for (const auto& [kind, pattern] : kinds) {
    command += " " + kind;
    expected.emplace_back(ContainsRegex(pattern));
  }
  const Recording recording = RecordShell(command);
  std::vector<std::string> stacks;
  for (const SampleView& sleep : Sleeps(recording)) {
    EXPECT_EQ(Name(sleep.site.cut), "") << StackText(sleep);
    stacks.push_back(StackText(sleep));
  }
  EXPECT_THAT(stacks, testing::UnorderedElementsAreArray(expected));
}

TEST_F(HardCase, AFiberIsWholeAtItsStartOrLeadsBackToItsThread) {
  Sh("gcc -O2 $F/fibers.c -o fibers");
  const std::pair<std::string, std::string> kinds[] = {
      {"null", "^body > target"},
      {"function", "^finished > body > target"},
      {"planted", "^planting > body > target"},
      {"trap", "^trapping > body > target"},
      {"link", "^_start > .*main > linking > body > target"},
      {"frame", "^_start > .*main > framing > body > target"}};
  for (const auto& [kind, pattern] : kinds) {
    SCOPED_TRACE(kind);
    ExpectWholeSleep(RecordShell("./fibers " + kind), pattern);
  }
  const Recording mistaken = RecordShell("./fibers mistaken");
  ASSERT_EQ(Sleeps(mistaken).size(), 1U);
  EXPECT_EQ(Name(Sleeps(mistaken)[0].site.cut), "no-mapping");
}

TEST_F(HardCase, CodeThatWasMovedBeforeTheCaptureKeepsItsNames) {
  for (const std::string build :
       {"gcc $F/moved.c", "gcc -no-pie $F/moved.c", "gcc -Wl,-z,noseparate-code $F/moved.c",
        "clang -fuse-ld=lld $F/moved.c",
        "gcc -shared -fPIC $F/moved.c -o moved.so; gcc $PWD/moved.so"}) {
    SCOPED_TRACE(build);
    Sh(build + " -o moved");
    const Subprocess moved({directory_ / "moved"});
    ASSERT_TRUE(Eventually([&] { return !moved.Out().empty(); }));
    const Recording recording = Record({"--pid", std::to_string(moved.pid()), "-d", "200ms"});
    ASSERT_FALSE(Sleeps(recording).empty());
    for (const SampleView& sleep : Sleeps(recording)) {
      EXPECT_THAT(StackText(sleep), ContainsRegex("^_start > .*main > target > usleep"));
    }
  }
}

TEST_F(HardCase, GoKeepsItsCallersWhileItsStackGrows) {
  Sh("CGO_ENABLED=0 go build -o growth $F/growth.go");
  const Recording recording = RecordShell("./growth");
  const int64_t growing_ns = recording.WeightNs([](auto& s) { return s.In("runtime.copystack"); });
  EXPECT_GT(growing_ns, 0);
  EXPECT_GE(recording.WeightNs([](auto& s) {
    return s.In("runtime.copystack") && s.In("main.descend") && s.In("runtime.goexit");
  }),
            0.9 * growing_ns);
}

TEST_F(HardCase, ATimerInASignalHandlerThePltOrTheVdsoFindsTheCallers) {
  Sh("gcc -O2 -Wl,-z,norelro $F/spin.c -o spin");
  const Recording recording = RecordShell("./spin");
  ExpectWhole(recording, 0.995);
  const auto in_vdso = [](const SampleView& s) {
    return s.tables[s.tables[s.tables[s.tables[s.site.stack].frame].module].path] == "[vdso]";
  };
  const std::pair<SampleTest, std::string> places[] = {
      {[](auto& s) { return s.In("getppid@plt"); }, "through_plt > getppid@plt"},
      {[&](auto& s) { return s.In("through_vdso") && in_vdso(s); }, "through_vdso > .*gettime"}};
  for (const auto& [wanted, pattern] : places) {
    const auto samples = recording.Samples(wanted);
    EXPECT_FALSE(samples.empty()) << pattern;
    for (const SampleView& sample : samples) {
      ASSERT_THAT(StackText(sample),
                  ContainsRegex("main > interrupted > .* > __restore_rt > handler > " + pattern));
    }
  }
}

TEST_F(HardCase, StrippedGoHasItsGoroutinesCallersAndLines) {
  Sh("CGO_ENABLED=0 go build -ldflags='-s -w' -o chain $F/chain.go");
  const Recording recording = RecordShell("./chain");
  const auto sleeps = recording.Samples([](auto& s) { return s.In("syscall.Nanosleep"); });
  ASSERT_FALSE(sleeps.empty());
  for (const SampleView& sleep : sleeps) {
    ASSERT_THAT(StackText(sleep), ContainsRegex("^runtime.goexit > .*main.worker > main.inlined"));
    EXPECT_EQ(Name(sleep.site.cut), "");
    EXPECT_EQ(sleep.Find("main.worker")->line, MarkedLine("chain.go", "worker"));
  }
}

TEST_F(HardCase, StrippedCgoLeadsFromCAndTheVdsoBackToTheGoroutine) {
  Sh("go build -ldflags='-s -w' -o cgo $F/cgo.go");
  const Recording recording = RecordShell("./cgo");
  for (const char* inner : {"usleep", "time.Since"}) {
    const auto samples = recording.Samples([&](auto& s) {
      return s.In(inner) && !s.In("runtime.usleep") && s.site.state != State::kRunnable;
    });
    EXPECT_FALSE(samples.empty()) << inner;
    for (const SampleView& sample : samples) {
      ASSERT_THAT(StackText(sample), ContainsRegex("main.main > main.(callC|readClock)"));
    }
  }
  EXPECT_GE(recording.WholeFraction(), 0.9);
}

TEST_F(HardCase, GoKeepsItsCallersInVfork) {
  Sh("CGO_ENABLED=0 go build -o spawn $F/spawn.go");
  const Recording recording = RecordShell("./spawn");
  const auto waits = recording.Samples(
      [](auto& s) { return s.site.reason == Reason::kChild && s.In("rawVforkSyscall"); });
  ASSERT_FALSE(waits.empty());
  for (const SampleView& wait : waits) {
    ASSERT_THAT(StackText(wait),
                ContainsRegex("^runtime.goexit > .*main.main > .*(forkExec|ClonePidfd)"));
  }
}

TEST_F(HardCase, AThousandLibrariesAreLoaded) {
  Sh("gcc -O2 -shared -fPIC $F/neighbours.c -o one.so;"
     "perl -MFile::Copy -e 'copy \"one.so\", \"library$_.so\" for 0 .. 999'");
  const Recording recording = RecordShell(Workload("family") + " libraries 1000");
  EXPECT_GE(recording.WholeFraction(), 0.995);
  EXPECT_GE(recording.WeightNs([](auto& s) { return s.In("main") && s.In("Work("); }),
            270 * kMillisecond);
  EXPECT_EQ(recording.WeightNs(), recording.LedgerOf().elapsed_ns());
}

TEST_F(HardCase, TwoHundredCopiesOfOneProgramAllHaveNames) {
  Sh("gcc -O2 -g $F/chain.c -o chain;"
     "perl -MFile::Copy=cp -e 'cp \"chain\", \"copy$_\" for 1 .. 200'");
  const Recording recording = RecordShell("for copy in copy*; do ./$copy & done; wait");
  std::set<std::string> named;
  for (const SampleView& sleep : Sleeps(recording)) {
    if (sleep.site.cut == Cut::kNone && sleep.In("inlined")) {
      named.insert(sleep.tables[sleep.process.name]);
    }
  }
  EXPECT_EQ(named.size(), 200U);
}

}  // namespace
}  // namespace perfd::test
