#include <algorithm>

#include "tests/unit/stacks/stack_test.h"

namespace perfd::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

using WholeStack = RecipeTest;

TEST_P(WholeStack, ReachesTheRootFromInsideLibc) {
  const NamedStack stack = StackOf({"chain"});
  EXPECT_EQ(stack.cut, Cut::kNone);
  EXPECT_THAT(stack.Text(),
              ContainsRegex("> main > outer > middle > inlined > inner > [a-z_]*getppid$"));
  EXPECT_EQ(stack.PlaceOf("inner"), Marked("chain.c", "inner"));
}

INSTANTIATE_TEST_SUITE_P(
    Builds, WholeStack,
    testing::Values(Recipe{"Gcc", "gcc -O2 -g $F/chain.c -o chain"},
                    Recipe{"Unoptimised", "gcc -O0 -g $F/chain.c -o chain"},
                    Recipe{"Clang", "clang -O2 -g $F/chain.c -o chain"},
                    Recipe{"DebugFrame",
                           "gcc -O2 -g -fno-asynchronous-unwind-tables $F/chain.c -o chain"},
                    Recipe{"DebugFrameInDebugFile",
                           "gcc -O2 -g -gz -fno-asynchronous-unwind-tables $F/chain.c -o chain;"
                           "objcopy --only-keep-debug chain chain.dbg; objcopy -S "
                           "--add-gnu-debuglink chain.dbg chain"},
                    Recipe{"Static", "gcc -O2 -g -static $F/chain.c -o chain"},
                    Recipe{"StaticPie", "gcc -O2 -g -static-pie $F/chain.c -o chain"},
                    Recipe{"Musl", "musl-gcc -O2 -g $F/chain.c -o chain"},
                    Recipe{"MuslStatic", "musl-gcc -O2 -g -static $F/chain.c -o chain"}),
    testing::PrintToStringParamName());

// The return addresses that are really on the stack, learnt by watching each instruction.
class ShadowStack {
 public:
  void Observe(const Snapshot& now) {
    const Registers& registers = now.context.registers;
    while (!calls_.empty() && calls_.back().slot < registers[kRsp]) calls_.pop_back();
    uint64_t top = 0;
    std::memcpy(&top, &now.stack.at(registers[kRsp] - now.context.stack.address), sizeof top);
    if (registers[kRsp] == before_[kRsp] - 8 && top - before_[kRip] - 2 < 7 &&
        registers[kRip] - before_[kRip] > 2) {
      calls_.push_back({registers[kRsp], top});
    }
    before_ = registers;
  }

  bool Matches(const std::vector<NativeFrame>& frames) const {
    return !frames.empty() &&
           std::equal(calls_.rbegin(), calls_.rend(), frames.begin() + 1, frames.end(),
                      [](const Call& call, const NativeFrame& frame) {
                        return call.to == frame.address + 1;
                      });
  }

 private:
  struct Call {
    uint64_t slot;
    uint64_t to;
  };
  Registers before_{};
  std::vector<Call> calls_;
};

using EveryInstruction = RecipeTest;

// Covers the dynamic linker, start files, PLTs, prologues and epilogues.
TEST_P(EveryInstruction, UnwindsToExactlyTheCallsThatWereMade) {
  Tracee tracee({directory_ / "program", "realigned", "assembly"}, *objects_);
  ShadowStack shadow;
  std::vector<NativeFrame> frames;
  std::string cut_stacks;
  int steps = 0;
  do {
    const Snapshot snapshot = tracee.Take(32 << 10);
    shadow.Observe(snapshot);
    if (unwinder_->Unwind(snapshot.context, tracee.space(), frames) != Cut::kNone) {
      cut_stacks += Name(snapshot, tracee.space()).Text() + ";";
    } else {
      ASSERT_TRUE(shadow.Matches(frames)) << steps << ": " << Name(snapshot, tracee.space()).Text();
    }
    ++steps;
  } while (tracee.Step());
  EXPECT_GT(steps, 500);
  // musl's dynamic linker has thrown its stack away at its jump to the program.
  EXPECT_THAT(cut_stacks, testing::AnyOf("", "__dls3;"));
}

INSTANTIATE_TEST_SUITE_P(
    Builds, EveryInstruction,
    testing::Values(Recipe{"Lld", "clang -O2 -fuse-ld=lld $F/unusual.c -o program"},
                    Recipe{"Static", "gcc -O2 -static $F/unusual.c -o program"},
                    Recipe{"MuslMold", "musl-gcc -O2 -fuse-ld=mold $F/unusual.c -o program"},
                    Recipe{"MuslStripped", "musl-gcc -O2 -s -static $F/unusual.c -o program"}),
    testing::PrintToStringParamName());

TEST_F(StackTest, FollowsDeepRecursion) {
  Sh("gcc -O2 $F/chain.c -o chain");
  for (const int depth : {60, 1000, 10000}) {
    const NamedStack stack = StackOf({"chain", std::to_string(depth)});
    EXPECT_EQ(stack.cut, Cut::kNone);
    EXPECT_EQ(std::ranges::count(stack.frames, "recurse", &SourceFrame::function), depth);
  }
  const NamedStack past_the_cap = StackOf({"chain", "50000"});
  EXPECT_EQ(past_the_cap.cut, Cut::kTooDeep);
  EXPECT_THAT(past_the_cap.Text().substr(0, 100), StartsWith("recurse > recurse"));
}

using UnusualFrame = RecipeTest;

TEST_P(UnusualFrame, IsCrossed) {
  const std::pair<const char*, const char*> kinds[] = {
      {"signal", "main > caller > in_signal > .* > handler > target"},
      {"thread", "> thread > target"},
      {"vfork", "main > caller > in_vfork > target"},
      {"generated", "main > caller > in_generated_code > [?] > target"},
      {"realigned", "main > caller > in_realigned_frame > target"},
      {"scratch", "main > caller > in_scratch_frame > spares_r9"},
      {"assembly", "main > caller > in_assembly > target"}};
  for (const auto& [kind, expected] : kinds) {
    const NamedStack stack = StackOf({"unusual", kind});
    EXPECT_EQ(stack.cut, Cut::kNone) << stack.Text();
    EXPECT_THAT(stack.Text(), ContainsRegex(expected));
  }
}

TEST_P(UnusualFrame, ANewThreadIsWholeFromItsFirstInstruction) {
  Tracee tracee({directory_ / "unusual", "thread"}, *objects_);
  ASSERT_TRUE(tracee.RunToNewThread());
  for (int step = 0; step < 60; ++step) {
    const Snapshot snapshot = tracee.Take();
    const NamedStack stack = Name(snapshot, tracee.space());
    ASSERT_EQ(stack.cut, Cut::kNone) << step << ": " << stack.Text();
    ASSERT_TRUE(step > 0 || stack.frames.size() == 1) << stack.Text();
    if (!tracee.Step()) break;
  }
}

TEST_P(UnusualFrame, TheParentInCloneOrVforkKeepsItsCallers) {
  for (const std::string kind : {"thread", "vfork"}) {
    Tracee tracee({directory_ / "unusual", kind}, *objects_);
    const bool musl = std::string_view(GetParam().name).starts_with("Musl");
    ASSERT_TRUE(tracee.RunToSystemCall(kind == "vfork" ? SYS_vfork
                                       : musl          ? SYS_clone
                                                       : SYS_clone3));
    const Snapshot snapshot = tracee.Take();
    const NamedStack stack = Name(snapshot, tracee.space());
    EXPECT_EQ(stack.cut, Cut::kNone) << stack.Text();
    EXPECT_THAT(stack.Text(), HasSubstr("main > caller > in_" + kind + " > "));
  }
}

TEST_P(UnusualFrame, TheVdsoIsCrossed) {
  Tracee tracee({directory_ / "unusual", "vdso"}, *objects_);
  ASSERT_TRUE(tracee.RunToSystemCall(SYS_getppid));
  int in_vdso = 0;
  for (int step = 0; step < 5000 && in_vdso < 40 && tracee.Step(); ++step) {
    const Snapshot snapshot = tracee.Take();
    if (tracee.space().Find(snapshot.context.registers[kRip], 0)->code->path != "[vdso]") continue;
    ++in_vdso;
    const NamedStack stack = Name(snapshot, tracee.space());
    ASSERT_EQ(stack.cut, Cut::kNone);
    ASSERT_THAT(stack.Text(), HasSubstr("main > caller > in_vdso > "));
  }
  EXPECT_GT(in_vdso, 10);
}

INSTANTIATE_TEST_SUITE_P(Builds, UnusualFrame,
                         testing::Values(Recipe{"Glibc", "gcc -O2 $F/unusual.c -o unusual"},
                                         Recipe{"Musl", "musl-gcc -O2 $F/unusual.c -o unusual"},
                                         Recipe{"MuslStatic",
                                                "musl-gcc -O2 -static $F/unusual.c -o unusual"}),
                         testing::PrintToStringParamName());

TEST_F(StackTest, AContextsStackEndsAtItsTrampoline) {
  Sh("gcc -O2 $F/unusual.c -o unusual");
  const NamedStack stack = StackOf({"unusual", "context"});
  EXPECT_EQ(stack.cut, Cut::kNone);
  EXPECT_EQ(stack.Text(), "__start_context > target > getppid");
}

TEST_F(StackTest, ASignalStackLeadsToTheInterruptedOneIfThatWasCopied) {
  Sh("gcc -O2 $F/unusual.c -o unusual");
  Tracee tracee({directory_ / "unusual", "signal-stack"}, *objects_);
  ASSERT_TRUE(tracee.RunToSystemCall(SYS_tgkill));
  const uint64_t interrupted = tracee.Take().context.stack.address;
  ASSERT_TRUE(tracee.RunToSystemCall(SYS_getppid));
  Snapshot snapshot = tracee.Take(4096 * 3);
  snapshot.context.stack.capped = false;
  EXPECT_EQ(Name(snapshot, tracee.space()).cut, Cut::kUnreadable);

  tracee.AddInterruptedStack(snapshot, interrupted);
  const NamedStack stack = Name(snapshot, tracee.space());
  EXPECT_EQ(stack.cut, Cut::kNone);
  EXPECT_THAT(stack.Text(),
              ContainsRegex("main > caller > in_signal > raise .* > handler > target"));
}

TEST_F(StackTest, SaysWhyAStackIsCut) {
  Sh("gcc -O2 $F/chain.c -o chain");
  Tracee tracee({directory_ / "chain"}, *objects_);
  ASSERT_TRUE(tracee.RunToSystemCall(SYS_getppid));
  Snapshot snapshot = tracee.Take();
  EXPECT_EQ(Name(snapshot, AddressSpace()).cut, Cut::kNoMapping);

  snapshot.context.registers[kRbp] = 1;
  AddressSpace space = tracee.space();
  Mapping libc = *space.Find(snapshot.context.registers[kRip], 0);
  for (const bool anonymous : {false, true}) {
    libc.code = std::make_shared<Code>(Code{.anonymous = anonymous});
    AddressSpace without_file;
    without_file.Add(libc);
    EXPECT_EQ(Name(snapshot, without_file).cut, anonymous ? Cut::kNoUnwindInfo : Cut::kNoFile);
  }
  EXPECT_EQ(Name(snapshot, space).cut, Cut::kBadFrame);  // at `middle`, which needs rbp
  snapshot.context.stack.bytes = {};
  EXPECT_EQ(Name(snapshot, space).cut, Cut::kUnreadable);
}

using GoProgram = RecipeTest;

TEST_P(GoProgram, HasItsGoroutinesCallersAndLines) {
  const NamedStack stack = StackOf({"chain"});
  EXPECT_EQ(stack.cut, Cut::kNone);
  EXPECT_THAT(stack.Text(),
              ContainsRegex(
                  "^runtime.goexit > .*main.worker > main.inlined > main.inner > syscall.Getppid"));
  for (const std::string name : {"worker", "inlined", "inner"}) {
    EXPECT_EQ(stack.PlaceOf("main." + name), Marked("chain.go", name));
  }
  EXPECT_EQ(stack.program.naming, Naming::kLines);
}

INSTANTIATE_TEST_SUITE_P(
    Builds, GoProgram,
    testing::Values(
        Recipe{"Plain", "CGO_ENABLED=0 go build -o chain $F/chain.go"},
        Recipe{"Stripped",
               "CGO_ENABLED=0 go build -ldflags='-s -w' -o chain $F/chain.go; strip chain"},
        Recipe{"ExternallyLinked",
               "go build -ldflags='-s -w -linkmode=external' -o chain $F/chain.go"}),
    testing::PrintToStringParamName());

TEST_F(StackTest, CgoHasBothItsGoAndItsCFrames) {
  Sh("go build -ldflags='-w' -o cgo $F/cgo.go");
  Tracee tracee({directory_ / "cgo"}, *objects_);
  ASSERT_TRUE(tracee.RunToSystemCall(SYS_getppid));
  Snapshot snapshot = tracee.Take();
  const NamedStack in_go = Name(snapshot, tracee.space());
  EXPECT_EQ(in_go.cut, Cut::kNone);
  EXPECT_THAT(in_go.Text(), StartsWith("runtime.goexit > runtime.main > main.main > main.inGo"));

  ASSERT_TRUE(tracee.RunToSystemCall(SYS_getppid));
  snapshot = tracee.Take();
  const NamedStack in_c = Name(snapshot, tracee.space());
  EXPECT_EQ(in_c.cut, Cut::kUnreadable);
  EXPECT_THAT(in_c.Text(), ContainsRegex("^runtime.asmcgocall > .*in_c > getppid"));
}

}  // namespace
}  // namespace perfd::test
