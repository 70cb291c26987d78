// Why each wait happened, and who ended it.

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/file.h"
#include "base/units.h"
#include "tests/live/support/recording.h"
#include "tests/support/live.h"
#include "tests/support/paths.h"

namespace perfd::test {
namespace {

class Reasons : public LiveTest {
 protected:
  Recording RecordReasons(std::vector<std::string> flags = {}) const {
    flags.insert(flags.end(), {"--", "env", "-C", directory_.path(), Workload("reasons")});
    return Record(flags);
  }

  TempDir directory_;
};

// The longest blocked sample under both names.
SampleView LongestWait(const Recording& recording, std::string_view function,
                       std::string_view under) {
  const auto waits = recording.Samples(
      [&](auto& s) { return s.site.state == State::kBlocked && s.In(function) && s.In(under); });
  if (waits.empty()) throw std::runtime_error(fmt::format("no wait in {} {}", function, under));
  return *std::ranges::max_element(waits, {}, [](auto& s) { return s.sample.weight_ns; });
}

TEST_F(Reasons, EachKindOfWaitHasItsReasonDetailAndWaker) {
  const Recording recording = RecordReasons();
  const auto clocks = recording.Clocks();
  const std::string file = directory_ / "reasons.data";
  const struct {
    const char* function;
    const char* under;
    Reason reason;
    testing::Matcher<std::string> detail;
    testing::Matcher<WakerKind> waker;
  } kinds[] = {
      {"OnPipe", "syscall:read", Reason::kPipe, testing::StartsWith("pipe:["), WakerKind::kThread},
      {"OnTcp", "syscall:read", Reason::kNetwork, fmt::format("127.0.0.1:{}", clocks.at("port")),
       WakerKind::kThread},
      {"OnUnixSocket", "syscall:read", Reason::kNetwork, "unix:reasons.sock", WakerKind::kThread},
      {"OnDisk", "syscall:fdatasync", Reason::kDisk, file, WakerKind::kDisk},
      {"OnPageFault", "filemap_fault", Reason::kMemory, "page fault", WakerKind::kDisk},
      {"OnFileLock", "syscall:flock", Reason::kLock, file, WakerKind::kThread},
      {"OnMutex", "syscall:futex", Reason::kLock, fmt::format("{:#x}", clocks.at("lock")),
       WakerKind::kThread},
      {"OnSleep", "syscall:clock_nanosleep", Reason::kSleep, "", WakerKind::kTimer},
      {"OnPoll", "syscall:poll", Reason::kPoll, "", WakerKind::kTimer},
      {"OnChild", "syscall:wait4", Reason::kChild, "", WakerKind::kThread},
      {"OnStop", "", Reason::kStopped, "", WakerKind::kThread},
  };
  for (const auto& kind : kinds) {
    SCOPED_TRACE(kind.function);
    const SampleView wait = LongestWait(recording, kind.function, kind.under);
    EXPECT_EQ(Name(wait.site.reason), Name(kind.reason));
    EXPECT_THAT(wait.detail(), kind.detail);
    EXPECT_THAT(wait.site.waker, kind.waker);
    EXPECT_EQ(wait.site.cut, Cut::kNone);
  }

  const SampleView mutex = LongestWait(recording, "OnMutex", "");
  EXPECT_NE(mutex.FindIn(mutex.site.waker_stack, "HoldLock"), nullptr);
  EXPECT_NE(mutex.FindIn(mutex.site.waker_stack, "_start"), nullptr);
  EXPECT_EQ(mutex.tables[mutex.site.waker_thread].tid, mutex.process.pid);
  const SampleView tcp = LongestWait(recording, "OnTcp", "syscall:read");
  EXPECT_NE(tcp.FindIn(tcp.site.waker_stack, "FeedLater"), nullptr);

  for (const SampleView& sample : recording.Samples()) {
    EXPECT_EQ(sample.site.reason != Reason::kNone, sample.site.state == State::kBlocked);
  }
  for (const Frame& frame : recording.profile.tables().frames) {
    ASSERT_TRUE(frame.kind != FrameKind::kKernel || (frame.offset | frame.entry) == 0);
  }
}

TEST_F(Reasons, WakersCanBeTurnedOff) {
  const Recording recording = RecordReasons({"--no-wakers"});
  EXPECT_EQ(LongestWait(recording, "OnMutex", "").site.reason, Reason::kLock);
  EXPECT_EQ(recording.WeightNs([](auto& s) { return s.site.waker != WakerKind::kUnknown; }), 0);
}

TEST_F(Reasons, NothingIsKeptOfAWakerOutOfScope) {
  const std::string fifo = directory_ / "fifo";
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  const Subprocess outsider({"sh", "-c", "exec >\"$0\"; sleep 0.3; echo", fifo});
  const Recording recording = Record({"--", "head", "-c1", fifo});

  const SampleView wait = LongestWait(recording, "syscall:read", "");
  EXPECT_EQ(wait.site.reason, Reason::kPipe);
  EXPECT_EQ(wait.detail(), fifo);
  EXPECT_EQ(wait.site.waker, WakerKind::kOutOfScope);
  EXPECT_EQ(wait.site.waker_thread, ThreadId{});
  EXPECT_EQ(wait.site.waker_stack, StackId{});
  for (const Process& process : recording.profile.tables().processes) {
    EXPECT_NE(process.pid, outsider.pid());
  }
}

TEST_F(Reasons, AFileHasOnePathInAChrootHoweverItIsReached) {
  ASSERT_TRUE(WriteFile(directory_ / "jailed.c", R"(
    #include <fcntl.h>
    #include <sys/stat.h>
    #include <unistd.h>
    int main(void) {
      char byte;
      if (chroot(".") || mkdir("/in", 0700) || chdir("/in") || mkfifo("fifo", 0600)) return 1;
      const int writes = fork() == 0;
      if (writes) usleep(100000);
      const int fd = open("../in/./fifo", writes ? O_WRONLY : O_RDONLY);
      return writes ? usleep(100000) : read(fd, &byte, 1);
    })")
                  .ok());
  ASSERT_EQ(RunProgram({"cc", "jailed.c", "-o", "jailed"}, directory_.path()).status, 0);
  const Recording recording = Record({"--", "env", "-C", directory_.path(), "./jailed"});
  for (const char* call : {"syscall:openat", "syscall:read"}) {
    EXPECT_EQ(LongestWait(recording, call, "main").detail(), "/in/fifo") << call;
  }
}

TEST_F(Reasons, AWaitThatNeverEndsHasItsDetailToo) {
  const std::string fifo = directory_ / "fifo";
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  // With no environment, the name is at the very end of the stack.
  const Subprocess reader({"env", "-i", "cat", fifo});
  const Recording recording = Record({"--pid", std::to_string(reader.pid()), "-d", "300ms"});
  const SampleView wait = LongestWait(recording, "syscall:openat", "");
  EXPECT_EQ(wait.site.reason, Reason::kPipe);
  EXPECT_EQ(wait.detail(), fifo);
}

}  // namespace
}  // namespace perfd::test
