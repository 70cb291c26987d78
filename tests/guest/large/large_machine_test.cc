// A machine with 64 CPUs, and so two rings. CPU 63 is isolated.

#include <sstream>

#include <gmock/gmock.h>

#include "base/units.h"
#include "tests/guest/guest.h"
#include "tests/live/support/recording.h"
#include "tests/support/paths.h"

namespace perfd::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class LargeMachine : public GuestTest {
 protected:
  // The script's $0 is the `family` workload and $1 is `timing`.
  static Recording RecordScript(const std::string& text, std::vector<std::string> flags = {}) {
    flags.insert(flags.end(),
                 {"-F", "99", "--", "sh", "-ec", text, Workload("family"), Workload("timing")});
    return Record(flags);
  }

  static bool IsWorking(const SampleView& s) {
    return s.site.state == State::kRunning && s.In("Work(long)");
  }
};

TEST_F(LargeMachine, ThreadsThatCrossBetweenRingsAddUpWithTheirStacksAndWakers) {
  const Recording recording =
      RecordScript(R"(taskset -c 5 "$0" work 500 & taskset -c 40 "$0" work 500; wait
                      taskset -c 31,32 "$1" mix 40)");
  EXPECT_EQ(recording.profile.origins.at(0).cpus, 64);
  EXPECT_GT(recording.WeightNs(IsWorking), 800 * kMillisecond);
  int64_t elapsed_ns = 0;
  for (const auto& [name, value] : recording.Clocks()) {
    if (name.starts_with("elapsed:")) elapsed_ns += value;
  }
  EXPECT_NEAR(recording.WeightNs([](auto& s) { return s.In("Mix("); }), elapsed_ns,
              0.05 * elapsed_ns);
  EXPECT_EQ(recording.WeightNs(), recording.LedgerOf().elapsed_ns());
  EXPECT_GE(recording.WholeFraction(), 0.99);
  EXPECT_GT(recording.WeightNs([](auto& s) {
    return s.site.reason == Reason::kChild && s.FindIn(s.site.waker_stack, "do_exit") != nullptr;
  }),
            0);
}

// Each CPU's timer interrupts, before and after.
TEST_F(LargeMachine, CpusThatTheScopeIsNotOnAreNotInterrupted) {
  const Recording recording =
      RecordScript(R"(exec taskset -c 7 sh -c 'grep LOC /proc/interrupts; "$0" work 2000 >/dev/null
                      grep LOC /proc/interrupts' "$0")");
  std::istringstream lines(recording.outcome.out);
  std::array<int64_t, 64> interrupts{};
  std::string text;
  for (const int sign : {-1, 1}) {
    lines >> text;
    for (int64_t& sum : interrupts) sum += sign * (lines >> text, std::stoll(text));
    std::getline(lines, text);
  }
  // The daemon's own threads keep a few CPUs busy.
  EXPECT_LT(std::ranges::count_if(interrupts, [](int64_t count) { return count > 150; }), 16);
  EXPECT_GT(recording.Samples(IsWorking).size(), 100U);
}

TEST_F(LargeMachine, AnIsolatedCpuIsSampledOnlyOnRequest) {
  const std::string script = R"(exec taskset -c 63 "$0" work 700)";
  const Recording spared = RecordScript(script, {"--no-memory"});
  EXPECT_GT(spared.LedgerOf().running_ns, 700 * kMillisecond);
  EXPECT_EQ(spared.WeightNs(IsWorking), 0);
  EXPECT_THAT(spared.profile.notices, Contains(HasSubstr("isolated CPUs (63)")));

  EXPECT_GT(RecordScript(script, {"--isolated-cpus"}).WeightNs(IsWorking), 500 * kMillisecond);
}

}  // namespace
}  // namespace perfd::test
