#include <fmt/format.h>

#include "proto/stream.h"
#include "tests/support/live.h"
#include "tests/unit/stacks/stack_test.h"

namespace perfd::test {
namespace {

constexpr std::string_view kNamedChain = "main > outer > middle > inlined > inner";

class SymbolizeTest : public StackTest {
 protected:
  // Records a stripped program, in two segments of two batches. Leaves the unstripped one in
  // whole/, and its debug file in debug/.
  void Record(const std::string& flags = "") {
    Sh("rm -rf *; mkdir whole debug; gcc -O2 -g $F/chain.c -o whole/chain " + flags +
       "; objcopy --only-keep-debug whole/chain debug/chain.debug; strip whole/chain -o chain");
    Restart();
    Tracee tracee({directory_ / "chain"}, *objects_);
    ASSERT_TRUE(tracee.RunToSystemCall(SYS_getppid));
    const Snapshot snapshot = tracee.Take();
    std::vector<NativeFrame> frames;
    unwinder_->Unwind(snapshot.context, tracee.space(), frames);

    TableBuilder tables;
    StackId stack{};
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
      const Code& code = *frame->mapping->code;
      if (code.path != directory_ / "chain") continue;
      const uint64_t offset = frame->mapping->OffsetOf(frame->address);
      const ObjectNames names = objects_->Name(*code.file, std::array{offset});
      const Module module{tables.Add(code.path), tables.Add(names.build_id), names.naming,
                          tables.Add(names.advice)};
      stack = tables.Add(Stack{stack, tables.Add(Frame{.module = tables.Add(module),
                                                       .offset = offset,
                                                       .entry = names.locations[0].entry})});
    }
    const ThreadId thread = tables.Add(Thread{tables.Add(Process{.pid = 7}), 7});
    const Batch batch{
        .begin_ns = 10,
        .end_ns = 90,
        .samples = {{20, 30, thread, tables.Add(Site{.stack = stack, .waker_stack = stack})}},
        .ledgers = {{thread, 30}}};
    std::string bytes;
    for (int segment = 0; segment < 2; ++segment) {
      SegmentWriter writer({.continuous = true});
      for (int i = 0; i < 2; ++i) bytes += *writer.Write(tables.tables(), batch);
    }
    ASSERT_TRUE(WriteFile(directory_ / "perfd.data", bytes).ok());
  }

  Outcome Symbolize(const std::string& arguments) {
    return RunProgram(
        {"sh", "-c", "DEBUGINFOD_URLS= " + Program("perfd-ctl") + " symbolize " + arguments},
        directory_.path());
  }

  // The stack that all four samples and their wakers must have.
  NamedStack Recorded(const std::string& name = "perfd.data") {
    NamedStack stack;
    int samples = 0;
    const auto visit = [&](DecodedBatch& decoded) {
      const Tables& tables = decoded.tables;
      const Sample& sample = decoded.batch.samples.at(0);
      EXPECT_EQ(sample.weight_ns, decoded.batch.ledgers.at(0).running_ns);
      EXPECT_EQ(tables[sample.thread].tid, 7);
      EXPECT_EQ(tables[sample.site].waker_stack, tables[sample.site].stack);
      const std::string before = std::exchange(stack, {}).Text();
      for (const FrameId id : tables.FramesOf(tables[sample.site].stack)) {
        stack.frames.push_back(
            {tables[tables[id].function], tables[tables[id].file], tables[id].line});
        stack.program.naming = tables[tables[id].module].naming;
      }
      EXPECT_TRUE(samples++ == 0 || stack.Text() == before);
      return absl::OkStatus();
    };
    EXPECT_TRUE(ReadStream(Open(directory_ / name)->get(), visit, [](std::string_view warning) {
                  ADD_FAILURE() << warning;
                }).ok());
    EXPECT_EQ(samples, 4);
    return stack;
  }

  void ExpectNamed(const std::string& name = "perfd.data") {
    const NamedStack stack = Recorded(name);
    EXPECT_THAT(stack.Text(), testing::EndsWith(std::string(kNamedChain)));
    EXPECT_EQ(stack.PlaceOf("inlined"), Marked("chain.c", "inlined"));
    EXPECT_EQ(stack.program.naming, Naming::kLines);
  }
};

TEST_F(SymbolizeTest, NamesARecordingInPlaceOrIntoAnotherFile) {
  Record();
  EXPECT_EQ(Symbolize("perfd.data -o named.data --debug-dir debug").status, 0);
  ExpectNamed("named.data");
  EXPECT_EQ(Recorded().Text(), "? > ? > ? > ? > ?");
  EXPECT_THAT(Symbolize("--debug-dir debug").err,
              testing::HasSubstr("named " + directory_ / "chain"));
  ExpectNamed();
  EXPECT_EQ(Symbolize("").err, "no names are missing\n");
}

TEST_F(SymbolizeTest, NeedsOnlyTheDebugFileWhateverTheLinker) {
  for (const std::string flags :
       {"-fuse-ld=bfd", "-fuse-ld=gold -no-pie", "-fuse-ld=lld", "-fuse-ld=mold",
        "-fuse-ld=lld -no-pie", "-no-pie -z max-page-size=0x200000"}) {
    SCOPED_TRACE(flags);
    Record(flags);
    Sh("rm -r chain whole");
    EXPECT_EQ(Symbolize("--debug-dir debug").status, 0);
    ExpectNamed();
  }
}

TEST_F(SymbolizeTest, NeverUsesAnotherBuild) {
  Record();
  Sh("gcc -O1 -g $F/chain.c -o chain; cp chain debug/chain.debug");
  const Outcome outcome = Symbolize("--debug-dir debug");
  EXPECT_THAT(outcome.err, testing::HasSubstr("no file of build"));
  EXPECT_EQ(Recorded().Text(), "? > ? > ? > ? > ?");
}

TEST_F(SymbolizeTest, BadInputIsOneLineAndLosesNothing) {
  Record();
  Sh("echo text >text; head -c -5 perfd.data >torn; cp torn torn.copy");
  for (const std::string arguments : {"absent", "text", "--debug-dir absent"}) {
    const Outcome outcome = Symbolize(arguments);
    EXPECT_EQ(outcome.status, 1) << arguments;
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  }
  EXPECT_THAT(Symbolize("torn --debug-dir debug").err, testing::HasSubstr("give -o FILE"));
  Sh("cmp torn torn.copy; ln -s perfd.data link");
  EXPECT_EQ(Symbolize("link --debug-dir debug").status, 0);
  ExpectNamed();
}

// debuginfod 0.188 cannot be told to listen on loopback alone, so it gets a network of its own.
TEST_F(SymbolizeTest, FetchesFromARealDebuginfod) {
  PERFD_REQUIRE(RunProgram({"unshare", "-rn", "true"}).status == 0, "needs a network namespace");
  Record();
  Sh("rm chain; cp perfd.data second.data");
  const std::string output = Sh(fmt::format(R"(unshare -rn sh -ec '
      busybox ip link set lo up
      debuginfod -p 8002 -d :memory: -c 2 -F debug >server.log 2>&1 &
      trap "kill $!; wait" EXIT
      export DEBUGINFOD_URLS=http://127.0.0.1:8002 no_proxy="*"
      for attempt in $(seq 300); do
        export DEBUGINFOD_CACHE_PATH=$PWD/cache$attempt
        {0} symbolize 2>&1 | grep ^named && break
        sleep 0.1
      done
      DEBUGINFOD_CACHE_PATH=$PWD/empty DEBUGINFOD_URLS=http://127.0.0.1:8003 {0} symbolize second.data 2>&1')",
                                            Program("perfd-ctl")));
  ExpectNamed();
  EXPECT_THAT(output, testing::HasSubstr("cannot fetch from DEBUGINFOD_URLS: Connection refused"));
}

}  // namespace
}  // namespace perfd::test
