// The .deb under real systemd. The tests are the steps of one story, and run in order.
#include <gmock/gmock.h>

#include "tests/guest/guest.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace perfd::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Outcome TryShell(const std::string& script) { return RunProgram({"bash", "-ec", script}, "/tmp"); }

std::string Shell(const std::string& script) {
  const Outcome outcome = TryShell(script);
  EXPECT_EQ(outcome.status, 0) << script << "\n" << outcome.out << outcome.err;
  return outcome.out;
}

bool StatusComesToShow(const std::string& text) {
  return Eventually(
      [&] { return TryShell("sleep 1; perfd-ctl status").out.find(text) != std::string::npos; });
}

std::string MainPid() { return Shell("systemctl show --value -p MainPID perfd"); }
std::string Deb(const std::string& name) { return BuildPath("tests/guest/package/" + name); }

// The history of a process that is long gone.
std::string EarlyHistory() {
  return Shell("perfd-ctl export --since 1h --process early --format folded");
}

class PackageTest : public GuestTest {
 protected:
  void TearDown() override {
    if (HasFailure()) std::puts(TryShell("journalctl -u perfd -n 20").out.c_str());
  }
};

TEST_F(PackageTest, InstallsAndStarts) {
  // Reading the host's lists of files, and indexing its man pages, would take minutes.
  Shell(
      "cp /var/lib/dpkg/status .; mount -t tmpfs none /var/lib/dpkg; cd /var/lib/dpkg;"
      "mv /tmp/status .; mkdir info updates; echo 1 >info/format");
  GTEST_FLAG_SET(fail_fast, true);  // later steps would only time out
  Shell("dpkg -i " + Deb("first.deb"));
  EXPECT_EQ(Shell("systemctl is-active perfd; systemctl is-enabled perfd"), "active\nenabled\n");
  EXPECT_THAT(Shell("perfd-ctl status"), HasSubstr("all processes · continuous"));
  EXPECT_THAT(Shell("zcat /usr/share/man/man1/perfd-ctl-record.1.gz"), HasSubstr("fork\\-depth"));
}

TEST_F(PackageTest, RunsWithLeastPrivilege) {
  const std::string proc = "/proc/" + std::to_string(std::stoi(MainPid()));
  EXPECT_EQ(Shell("ps -o user= -C perfd"), "perfd\n");
  const std::string status = Shell("cat " + proc + "/status");
  EXPECT_THAT(status, HasSubstr("CapBnd:\t000000c400280004\n"));
  EXPECT_THAT(status, HasSubstr("NoNewPrivs:\t1\n"));
  EXPECT_THAT(status, HasSubstr("Seccomp:\t2\n"));
  EXPECT_NE(Shell("readlink " + proc + "/ns/net"), Shell("readlink /proc/1/ns/net"));
  EXPECT_EQ(Shell("stat -c '%a %G' /var/lib/perfd /run/perfd/perfd.sock"),
            "700 perfd\n660 perfd\n");
}

// Under emulation any budget sheds all sampling, so the later steps need it lifted.
TEST_F(PackageTest, FeedsTheWatchdogAndReloads) {
  const std::string pid = MainPid();
  const std::string fed = "systemctl show -p WatchdogTimestampMonotonic perfd";
  const std::string before = Shell(fed);
  Shell(
      "printf 'frequency = 11\\nmax-overhead = 100\\n' >>/etc/perfd/perfd.toml; systemctl reload "
      "perfd");
  EXPECT_TRUE(StatusComesToShow("of 11 asked"));
  EXPECT_TRUE(Eventually([&] { return Shell(fed) != before; }));
  EXPECT_EQ(MainPid(), pid);
}

TEST_F(PackageTest, LooksBackAtAnotherUsersService) {
  Shell(
      "install -D /usr/bin/sleep /home/private/early; chown -R daemon /home/private;"
      "chmod 700 /home/private; systemd-run --wait --unit nap --uid daemon /home/private/early 3");
  EXPECT_THAT(EarlyHistory(), ContainsRegex("__libc_start_main.*nanosleep.*do_nanosleep"));
  EXPECT_THAT(Shell("perfd-ctl report --since 1h --cgroup nap.service"), HasSubstr("early"));
}

TEST_F(PackageTest, OnlyTheGroupMayRecord) {
  const std::string nobody = "setpriv --reuid nobody --regid nogroup ";
  EXPECT_THAT(Shell(nobody + "--groups perfd sh -c 'perfd-ctl record -F 19 --max-overhead 100 -- "
                             "sleep 1 && perfd-ctl report'"),
              HasSubstr("nanosleep"));
  EXPECT_NE(TryShell(nobody + "--groups perfd ls /var/lib/perfd").status, 0);
  EXPECT_THAT(TryShell(nobody + "--clear-groups perfd-ctl status").err,
              HasSubstr("join the group perfd"));
}

TEST_F(PackageTest, RecordsACgroupAndTheWholeMachine) {
  EXPECT_THAT(
      Shell("perfd-ctl record --cgroup /system.slice/systemd-journald.service -d 1 -F 19 -o a;"
            "perfd-ctl export a --format jsonl"),
      testing::AllOf(HasSubstr("systemd-journal"), Not(HasSubstr("package_test"))));
  EXPECT_THAT(Shell("perfd-ctl top -n 1 -F 19"), HasSubstr("all processes"));
}

TEST_F(PackageTest, HistorySurvivesARestartAndACrash) {
  Shell("systemctl restart perfd; systemctl kill -s KILL perfd");
  EXPECT_TRUE(
      Eventually([] { return TryShell("sleep 1; systemctl is-active perfd").status == 0; }));
  EXPECT_THAT(EarlyHistory(), HasSubstr("nanosleep"));
}

TEST_F(PackageTest, AnUpgradeRestartsItAndKeepsSettingsAndHistory) {
  const std::string pid = MainPid();
  Shell("dpkg -i " + Deb("second.deb"));
  EXPECT_NE(MainPid(), pid);
  EXPECT_THAT(Shell("perfd-ctl status"), HasSubstr("of 11 asked"));
  EXPECT_THAT(EarlyHistory(), HasSubstr("nanosleep"));
}

TEST_F(PackageTest, CarriesOnWhenTheClockSteps) {
  Shell("date -s '+30 days'");
  EXPECT_TRUE(StatusComesToShow("the clock stepped forward"));
  EXPECT_THAT(Shell("sleep 1; perfd-ctl export --since 1m --format jsonl"), HasSubstr("systemd"));
  // The verdict is no proof: on a slow machine, it is about the program's start.
  EXPECT_THAT(Shell("perfd-ctl report --since 31d --process early"), HasSubstr("early (pid"));
  EXPECT_THAT(Shell("perfd-ctl export --since 31d --process early --format folded"),
              HasSubstr("nanosleep"));
}

TEST_F(PackageTest, CarriesOnWhenTheDiskFills) {
  Shell(
      "systemctl stop perfd; mount -t tmpfs -o size=2M none /var/lib/perfd;"
      "! cat /dev/zero >/var/lib/perfd/filler; systemctl start perfd");
  EXPECT_THAT(TryShell("perfd-ctl report --since 1m").status, 1);
  EXPECT_TRUE(StatusComesToShow("disk-full"));
  Shell("rm /var/lib/perfd/filler");
  Outcome report;
  EXPECT_TRUE(
      Eventually([&] { return (report = TryShell("perfd-ctl report --since 9m")).status == 0; }));
  EXPECT_THAT(report.err, HasSubstr("No space left"));
  Shell("systemctl stop perfd; umount /var/lib/perfd; systemctl start perfd");
}

TEST_F(PackageTest, PurgeLeavesNothing) {
  Shell("dpkg --purge perfd");
  EXPECT_EQ(TryShell("pgrep perfd").out, "");
  EXPECT_EQ(TryShell("ls -d /etc/perfd /var/lib/perfd /run/perfd /usr/bin/perfd*").out, "");
  EXPECT_EQ(Shell("find /etc/systemd -name 'perfd*'"), "");
}

}  // namespace
}  // namespace perfd::test
