// The probes and each runtime's walker, before the verifiers of Debian's kernels.

#include "daemon/capture/probes.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "daemon/runtime/runtime.h"
#include "tests/guest/guest.h"
#include "tests/live/support/recording.h"

namespace perfd::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::Not;

using Verifier = GuestTest;

// Half of the kernel's limit, so that growth is noticed before a kernel refuses it.
constexpr int64_t kMostInstructions = 500'000;

TEST_F(Verifier, AcceptsEachWalkerByItselfWithRoomToSpare) {
  const auto probes = Probes::Load({.pids = {getpid()}, .span_functions = {"any"}, .marks = true});
  ASSERT_TRUE(probes.ok()) << probes.status();
  Walkers& walkers = (*probes)->walkers();
  constexpr uint16_t kUnusedId = PERFD_RUNTIMES - 1;
  walkers.Load(kUnusedId, "unloadable");
  walkers.AwaitLoads();
  EXPECT_THAT(walkers.TakeNotices(), ElementsAre(HasSubstr("stacks have no unloadable frames")));

  for (const Runtime* runtime : Runtimes()) {
    if (!runtime->has_walker()) continue;
    const std::string program = fmt::format("{}_on_timer", runtime->name());
    EXPECT_THAT((*probes)->verifier_counts(), Not(Contains(Key(program))));
    walkers.Load(IdOf(*runtime), runtime->name());
    walkers.AwaitLoads();
    EXPECT_THAT(walkers.TakeNotices(), IsEmpty());
    EXPECT_THAT((*probes)->verifier_counts(), Contains(Key(program)));
  }
  for (const auto& [program, instructions] : (*probes)->verifier_counts()) {
    fmt::print("verified {:>7} instructions in {}\n", instructions, program);
    EXPECT_LT(instructions, kMostInstructions) << program;
  }

  ASSERT_TRUE((*probes)->Sweep(SweepKind::kSeed, MonotonicNs(), [] {}).ok());
  EXPECT_TRUE((*probes)->sweep_sees_page_tables());
}

TEST_F(Verifier, ASocketIsDescribedByItsDescriptor) {
  const auto probes = Probes::Load({.pids = {getpid()}});
  ASSERT_TRUE(probes.ok()) << probes.status();
  const UniqueFd socket(::socket(AF_UNIX, SOCK_STREAM, 0));
  const sockaddr_un address{AF_UNIX, "/tmp/described"};
  ASSERT_EQ(bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
  Descriptors descriptors((*probes)->ShareDescriptorProbe(), getpid());
  const std::optional<perfd_descriptor> found = descriptors.Describe(socket.get());
  ASSERT_TRUE(found.has_value());
  EXPECT_EQ(found.value_or(perfd_descriptor{}).target.family, AF_UNIX);
  EXPECT_STREQ(found.value_or(perfd_descriptor{}).text, address.sun_path);
}

// Each script first sleeps, since the guest takes most of a second to read an interpreter's
// symbols.
TEST_F(Verifier, WalkersNameRunningAndWaitingScripts) {
  const std::vector<std::string> commands[] = {{"/usr/bin/python3", "-c", R"(
import time
def spin():
    end = time.process_time() + 1
    while time.process_time() < end: sum(range(999))
def nap(): time.sleep(2)
time.sleep(3); spin(); nap())"},
                                               {"/usr/bin/perl", "-e", R"(
sub spin { my $end = (times)[0] + 1; while ((times)[0] < $end) { $n += $_ for 1..999 } }
sub nap { sleep 2 }
sleep 3; spin(); nap())"},
                                               {"/usr/bin/ruby", "--disable-gems", "-e", R"(
def now = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
def spin(finish = now + 1) = ((1..999).map(&:succ) while now < finish)
def nap = sleep(2)
sleep 3; spin; nap)"},
                                               {"/usr/bin/php", "-n", "-r", R"(
function spin() { $end = getrusage()['ru_utime.tv_sec'] + 2;
  while (getrusage()['ru_utime.tv_sec'] < $end) array_sum(range(1, 999)); }
function nap() { sleep(2); }
sleep(3); spin(); nap();)"},
                                               {"/usr/bin/node", "-e", R"(
const sleep = ms => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
function spin(start = process.cpuUsage()) { while (process.cpuUsage(start).user < 1e6) Array(999).fill(1); }
function nap() { sleep(2000); }
sleep(3000); spin(); nap(); sleep(1000))"}};
  for (std::vector<std::string> words : commands) {
    SCOPED_TRACE(words[0]);
    words.insert(words.begin(), {"-F", "99", "--"});
    const Recording recording = Record(words);
    const auto weight_ns = [&](State state, std::string_view function) {
      return recording.WeightNs([&](const SampleView& s) {
        const Frame* frame = s.Find(function);
        return s.site.state == state && frame != nullptr && FindRuntime(frame->kind) != nullptr;
      });
    };
    EXPECT_GT(weight_ns(State::kRunning, "spin"), kSecond / 2);
    EXPECT_GT(weight_ns(State::kBlocked, "nap"), kSecond);
  }
}

}  // namespace
}  // namespace perfd::test
