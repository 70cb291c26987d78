// A file or process that does not answer costs only its own stacks. The mount stays hung until the
// test lets it go, so a recording that ends at all has not waited for it.

#include <csignal>

#include <gmock/gmock.h>

#include "base/units.h"
#include "tests/live/support/recording.h"
#include "tests/support/live.h"
#include "tests/support/paths.h"

namespace perfd::test {
namespace {

using testing::HasSubstr;
using testing::Not;

bool HasPrinted(const Subprocess& process, std::string_view word) {
  return Eventually(
      [&] { return (process.Out() + process.Err()).find(word) != std::string::npos; });
}

class Stalls : public LiveTest {
 protected:
  void SetUp() override {
    LiveTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    PERFD_REQUIRE(access("/dev/fuse", R_OK | W_OK) == 0, "needs /dev/fuse");
    daemon_.emplace(std::vector<std::string>{Program("perfd"), "--socket", "socket"}, dir_.path());
    ASSERT_TRUE(HasPrinted(*daemon_, "is listening")) << daemon_->Err();
    server_.emplace(std::vector{Workload("fuse_server"), mount_.path(), Workload("family")});
    ASSERT_TRUE(HasPrinted(*server_, "mounted")) << server_->Err();
  }
  void TearDown() override { server_.reset(); }  // which frees all that wait for it

  void Hang() { server_->Signal(SIGSTOP); }
  void Recover() { server_->Signal(SIGCONT); }

  // Returns once it has printed the word.
  void StartOnMount(std::vector<std::string> command, std::string_view word) {
    command.insert(command.begin(), {"nsenter", "--mount", "-t", std::to_string(server_->pid()),
                                     "env", "-C", mount_.path()});
    stuck_.emplace(command);
    ASSERT_TRUE(HasPrinted(*stuck_, word)) << stuck_->Err();
  }
  void StartProgramOnMount() { StartOnMount({"./file", "forever"}, "ready"); }
  void StartMapperThenHang(const std::string& mode) {
    StartOnMount({Workload("mapped_file"), mode}, "mapped");
    Hang();
    stuck_->Signal(SIGUSR1);
    ASSERT_TRUE(HasPrinted(*stuck_, "waiting"));
  }

  Outcome Run(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(),
                     {"timeout", "-s", "KILL", "60", Program("perfd-ctl"), "--socket=socket"});
    return RunProgram(arguments, dir_.path());
  }
  Recording RecordWith(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"record", "--max-overhead", "100", "-o", "perfd.data"});
    const Outcome outcome = Run(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return Load(dir_ / "perfd.data", outcome);
  }
  Recording RecordBoth() const {
    return RecordWith({"-d", "2s", "--pid",
                       std::to_string(stuck_->pid()) + "," + std::to_string(healthy_.pid())});
  }
  std::string Report() const {
    const Outcome outcome = Ctl({"report"}, dir_.path());
    return outcome.out + outcome.err;
  }
  std::string Status() const { return Run({"status"}).out; }

  void ExpectHealthyIsWhole(const Recording& recording) const {
    const auto healthy = [&](const SampleView& s) { return s.process.pid == healthy_.pid(); };
    EXPECT_GT(recording.WeightNs([&](auto& s) { return healthy(s) && s.In("Spinner"); }), kSecond);
    EXPECT_GE(recording.WholeFraction(healthy), 0.99);
    EXPECT_EQ(recording.WeightNs([](auto& s) { return s.site.cut == Cut::kLost; }), 0);
  }

  TempDir dir_;
  TempDir mount_;
  Subprocess healthy_{{Workload("timing"), "spin-on-one", "600000"}};
  std::optional<Subprocess> daemon_;
  std::optional<Subprocess> stuck_;
  std::optional<Subprocess> server_;
};

bool IsStalled(const SampleView& s) { return s.site.cut == Cut::kStalled; }

TEST_F(Stalls, AProgramOnAHungMountCostsOnlyItsOwnStacksUntilItIsBack) {
  StartProgramOnMount();
  Hang();
  const Recording hung = RecordBoth();
  ExpectHealthyIsWhole(hung);
  EXPECT_GT(hung.WeightNs(IsStalled), kSecond);
  EXPECT_EQ(hung.WeightNs(), hung.LedgerOf().elapsed_ns());
  EXPECT_THAT(Report(), HasSubstr(mount_ / "file did not answer"));
  EXPECT_THAT(Status(), HasSubstr(mount_ / "file has not answered"));
  EXPECT_THAT(Run({"status", "--json"}).out, HasSubstr(mount_ / "file"));
  EXPECT_GE(RecordWith({"--", Workload("operations"), "marks", "10"}).WholeFraction(), 0.95);

  Recover();
  EXPECT_TRUE(Eventually([&] { return Status().find("stalled") == std::string::npos; }));
  const Recording recovered = RecordBoth();
  EXPECT_EQ(recovered.WeightNs(IsStalled), 0);
  EXPECT_GT(recovered.WeightNs([](auto& s) { return s.In("Work("); }), kSecond);
}

// The daemon has the file open, and a helper that is asked about it must be replaced.
TEST_F(Stalls, AMountThatHangsAfterItWasReadHoldsUpNoOtherFile) {
  StartProgramOnMount();
  const std::string pid = std::to_string(stuck_->pid());
  ASSERT_GT(RecordWith({"-d", "1s", "--pid", pid}).WeightNs([](auto& s) { return s.In("Work("); }),
            0);
  Hang();
  RecordWith({"-d", "1s", "--pid", pid});
  ExpectHealthyIsWhole(RecordBoth());
  EXPECT_THAT(Status(), HasSubstr(mount_ / "file has not answered"));
  EXPECT_THAT(Status(), Not(HasSubstr(Workload("timing"))));
}

TEST_F(Stalls, AStackPageOnAHungMountIsNotWaitedFor) {
  StartMapperThenHang("in-stack");
  const Recording recording = RecordBoth();
  ExpectHealthyIsWhole(recording);
  EXPECT_GT(recording.WeightNs([](auto& s) {
    return s.In("WaitBelowUntouchedPages") && s.site.cut == Cut::kNone;
  }),
            kSecond);
}

TEST_F(Stalls, AProcessWhoseMemoryIsLockedIsNamed) {
  StartMapperThenHang("lock-address-space");
  const std::string pid = std::to_string(stuck_->pid());
  ASSERT_TRUE(Eventually([&] {
    return RunProgram({"ps", "-L", "-o", "state=", "-p", pid}).out.ends_with("\nD\n");
  }));
  const Recording recording = RecordBoth();
  ExpectHealthyIsWhole(recording);
  EXPECT_GT(recording.WeightNs(IsStalled), kSecond);
  const std::string name = "process mapped_file (pid " + pid + ")";
  EXPECT_THAT(Report(), HasSubstr(name + " did not answer"));
  EXPECT_TRUE(Eventually([&] { return Status().find(name) != std::string::npos; }));
}

TEST_F(Stalls, APrivateDaemonEndsWhileItsFileIsHung) {
  StartProgramOnMount();
  Subprocess record({"timeout", "-s", "KILL", "60", Program("perfd-ctl"), "record", "--standalone",
                     "-q", "--pid", std::to_string(stuck_->pid())},
                    dir_.path());
  ASSERT_TRUE(Eventually([&] { return Report().find("Spin(") != std::string::npos; }));
  Hang();
  record.Signal(SIGINT);
  EXPECT_EQ(record.Wait().status, 0);
}

}  // namespace
}  // namespace perfd::test
