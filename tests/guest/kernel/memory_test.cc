// Memory under what only a machine of one's own allows: limits, swap, and huge pages everywhere.

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/guest/guest.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace perfd::test {
namespace {

constexpr double kMegabyte = 1 << 20;

class Memory : public GuestTest {
 protected:
  // The script's $0 is the `pages` workload, $1 is perfd-ctl and $2 is perfd.
  std::string Shell(const std::string& text) const {
    const Outcome outcome = RunProgram({"env", "-C", directory_.path(), "sh", "-ec", text,
                                        Workload("pages"), Program("perfd-ctl"), Program("perfd")});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  static double HeldMegabytes(const std::string& report, std::string_view function) {
    double bytes = 0;
    const nlohmann::json parsed = nlohmann::json::parse(report);
    for (const auto& row : parsed["rows"]) {
      if (row["function"] == function) bytes += row["held_bytes"].get<double>();
    }
    return bytes / kMegabyte;
  }

  std::string ReportOf(const std::string& scene) const {
    return Shell(R"("$1" record --standalone -F 49 --max-overhead 100 -- "$0" )" + scene +
                 R"( >/dev/null; "$1" report --view memory --json)");
  }

  TempDir directory_;
};

TEST_F(Memory, HistorySaysWhatAKilledProcessHeld) {
  const std::string report = Shell(R"(
    echo +memory >/sys/fs/cgroup/cgroup.subtree_control
    mkdir /sys/fs/cgroup/small
    echo 200M >/sys/fs/cgroup/small/memory.max
    "$2" --continuous --max-overhead 100 --socket "$PWD/socket" --state-dir "$PWD/state" &
    daemon=$!
    trap 'kill $daemon; wait' EXIT
    until "$1" --socket socket status >/dev/null 2>&1; do kill -0 $daemon; sleep 0.5; done
    sh -c 'echo $$ >/sys/fs/cgroup/small/cgroup.procs; exec "$0" forever' "$0" || true
    for try in $(seq 20); do # a slow guest may still be naming its first batch
      "$1" --socket socket report --since 5m --view functions >functions || true
      ! grep -q killed functions || break
      sleep 1
    done
    "$1" --socket socket report --since 5m --view memory >memory
    "$1" --socket socket report --since 5m --view memory --json)");
  EXPECT_NEAR(HeldMegabytes(report, "leak"), 195, 20);
  EXPECT_EQ(nlohmann::json::parse(report)["oom_kills"][0]["process"], "pages");
  EXPECT_THAT(Shell("cat functions"), testing::HasSubstr("the kernel killed pages"));
  EXPECT_THAT(Shell("cat memory"), testing::HasSubstr("The kernel killed pages"));
}

TEST_F(Memory, APageComesBackFromSwapToItsFirstHolder) {
  Shell("busybox mkswap /dev/ram0; busybox swapon /dev/ram0");
  const std::string report = ReportOf("swapped");
  Shell("busybox swapoff /dev/ram0");
  EXPECT_NEAR(HeldMegabytes(report, "leak"), 140, 14);
  EXPECT_LT(HeldMegabytes(report, "churn") + HeldMegabytes(report, "rewrite"), 5);
}

TEST_F(Memory, HugePagesAreFollowedWhenTheyMove) {
  Shell("echo always >/sys/kernel/mm/transparent_hugepage/enabled");
  const std::string report = ReportOf("remapped");
  EXPECT_NEAR(HeldMegabytes(report, "leak"), 276, 27);
  EXPECT_LT(HeldMegabytes(report, "churn"), 10);
}

TEST_F(Memory, EventsAreSampled) {
  const nlohmann::json report = nlohmann::json::parse(Shell(R"(
    "$1" record --standalone -F 49 --max-overhead 100 -e migrations,cpu-clock -- "$0" events
    "$1" report --view events --json --focus migrate)"));
  EXPECT_EQ(report["events"].back()["name"], "cpu-migrations");
  EXPECT_NEAR(report["events"].back()["count"], 1000, 50);
}

}  // namespace
}  // namespace perfd::test
