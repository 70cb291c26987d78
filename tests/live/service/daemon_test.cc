#include <poll.h>
#include <sys/stat.h>

#include <csignal>

#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/units.h"
#include "base/version.h"
#include "cli/client/daemon.h"
#include "proto/control.pb.h"
#include "tests/live/service/fixture.h"

namespace perfd::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Key;

class DaemonTest : public ServiceTest {
 protected:
  std::string SocketPath() const {
    return "/proc/self/fd/" + std::to_string(directory_.get()) + "/socket";
  }
  Channel Connect() const { return Channel::Connect(*SocketAddress::OfPath(SocketPath())).value(); }

  // Every answer to the request, merged.
  pb::Response Ask(const pb::Request& request) const {
    pb::Response all;
    const absl::Status asked = Daemon::Reach({SocketPath()}).value()->Ask(request, [&](auto& one) {
      all.MergeFrom(one);
      return absl::OkStatus();
    });
    EXPECT_TRUE(asked.ok()) << asked;
    return all;
  }
  pb::DaemonStatus Status() const {
    pb::Request request;
    request.mutable_status();
    return Ask(request).status();
  }
  std::string Problem(const std::string& kind) const {
    const pb::DaemonStatus status = Status();
    const auto found = std::ranges::find(status.problems(), kind, &pb::Problem::kind);
    return found == status.problems().end() ? "" : found->message();
  }

  void StartContinuous(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"--continuous", "--scope-pid", Sleeper(), "--state-dir", "state"});
    StartDaemon(flags);
    usleep(200'000);  // a wait is sampled once it has lasted a period
  }
  Contents SliceOfHistory(const std::string& since = "10m") const {
    const Outcome saved = Run({"record", "--since", since, "-o", "slice"});
    EXPECT_EQ(saved.status, 0) << saved.err;
    return ContentsOf(dir_ / "slice");
  }

  UniqueFd directory_ = Open(dir_.path()).value();
};

TEST_F(DaemonTest, CapturesNothingUnaskedAndLeavesNothingAttachedForADeadClient) {
  StartDaemon();
  EXPECT_EQ(ProbeDescriptors(daemon_->pid()), 0);
  const auto record = StartRecording("out");
  EXPECT_GT(ProbeDescriptors(daemon_->pid()), 0);
  record->Signal(SIGKILL);
  EXPECT_TRUE(Eventually([&] { return ProbeDescriptors(daemon_->pid()) == 0; }));
  ExpectRefusal(Run({"report", "--since", "1m"}), 1, "no history");
}

TEST_F(DaemonTest, RecordingsRunBesideContinuousCaptureUpToTheLimit) {
  StartContinuous({"--max-captures", "2", "--label", "role=db"});
  const auto slow = StartRecording("slow", {"--pid", Sleeper(), "-F", "49"});
  const auto fast = StartRecording("fast");
  ExpectRefusal(Run({"record", "--pid", Sleeper()}), 1, "limit of 2");
  const pb::DaemonStatus status = Status();
  std::vector<int> rates;
  for (const auto& capture : status.captures()) rates.push_back(capture.frequency_hz());
  EXPECT_THAT(rates, testing::ElementsAre(19, 49, 997));
  EXPECT_THAT(ContentsOf(dir_ / "slow").labels, Contains("role=db"));

  daemon_->Signal(SIGTERM);
  EXPECT_EQ(daemon_->Wait().status, 0);
  EXPECT_THAT(fast->Wait().err, HasSubstr("the daemon was stopped"));
  EXPECT_TRUE(ContentsOf(dir_ / "fast").whole);
  EXPECT_NE(access((dir_ / "socket").c_str(), F_OK), 0);
}

TEST_F(DaemonTest, DropsBadRequestsAndDisturbsNoCapture) {
  StartDaemon();
  const auto record = StartRecording("out");
  std::vector<Channel> clients;
  for (const std::string_view bytes : {std::string_view("GET / HTTP/1.1\r\n\r\n"),
                                       {"PFDC\xff\xff\xff\x7f"},
                                       {"PFDC\2\0\0\0\xff\xff", 10},
                                       {"PFDC\x40\0\0\0half", 12},
                                       {}}) {
    ASSERT_TRUE(WriteAll(clients.emplace_back(Connect()).fd(), bytes).ok());
  }
  EXPECT_EQ(Status().captures_size(), 1);
  for (Channel& client : clients) {
    pb::Response response;
    ASSERT_TRUE(response.ParseFromString(client.Receive(1000, kMinute).value()));
    EXPECT_NE(response.end().code(), 0);
    EXPECT_TRUE(absl::IsUnavailable(client.Receive(1000, kMinute).status()));
  }
  record->Signal(SIGINT);
  EXPECT_EQ(record->Wait().status, 0);
  EXPECT_TRUE(ContentsOf(dir_ / "out").whole);
}

TEST_F(DaemonTest, DropsAClientThatStopsReading) {
  StartDaemon();
  pb::Request request;
  request.mutable_capture()->add_pids(sleeper_.pid());
  const Call stalled = Daemon::Reach({SocketPath()}).value()->Send(request).value();
  ASSERT_TRUE(Eventually([&] { return !Problem("client-dropped").empty(); }));
  EXPECT_THAT(Problem("client-dropped"), HasSubstr("stopped reading"));
  EXPECT_EQ(Status().captures_size(), 0);
}

TEST_F(DaemonTest, TellsAnotherVersionWhatToDo) {
  StartDaemon();
  pb::Request request;
  request.set_version("0.0.1");
  request.mutable_status();
  Channel channel = Connect();
  ASSERT_TRUE(channel.Send(request.SerializeAsString(), kMinute).ok());
  pb::Response response;
  EXPECT_THAT(std::string(Message(Call(std::move(channel)).Next(response).status())),
              HasSubstr("is version " + std::string(Version()) +
                        " and perfd-ctl is version 0.0.1; restart"));
}

TEST_F(DaemonTest, RefusesPidsFromAnotherNamespace) {
  StartDaemon();
  std::vector<std::string> line = CtlLine({"record", "--", "true"});
  line.insert(line.begin(), {"unshare", "--pid", "--fork"});
  ExpectRefusal(RunProgram(line, dir_.path()), 125, "another PID namespace");
}

TEST_F(DaemonTest, AdmitsOnlyRootAndItsGroup) {
  StartDaemon({"--group", "users"});
  EXPECT_EQ(RunAsNobody({"record", "--", "true"}, "users").status, 0);
  ExpectRefusal(RunAsNobody({"status"}), 1, "Permission denied");
  ASSERT_EQ(chmod((dir_ / "socket").c_str(), 0666), 0);
  ExpectRefusal(RunAsNobody({"status"}), 1, "join the group users");
}

TEST_F(DaemonTest, TakesOverADeadDaemonsSocketButNotALiveOnes) {
  StartDaemon();
  ExpectRefusal(RunProgram({Program("perfd"), "--socket", "socket"}, dir_.path()), 1, "already");
  daemon_.reset();
  StartDaemon();
  EXPECT_THAT(Run({"status"}).out, HasSubstr("pid " + std::to_string(daemon_->pid())));
}

TEST_F(DaemonTest, HistoryReachesThePresentAndSurvivesKill9) {
  StartContinuous({"--label", "role=db"});
  const int64_t asked_ns = UnixNs();
  const Contents before = SliceOfHistory();
  EXPECT_TRUE(before.whole);
  EXPECT_GE(before.end_ns, asked_ns);
  EXPECT_THAT(before.process_ns, testing::ElementsAre(Key("sleep")));
  EXPECT_THAT(before.labels, Contains("role=db"));

  daemon_.reset();
  StartContinuous();
  const Contents after = SliceOfHistory();
  EXPECT_EQ(after.begin_ns, before.begin_ns);
  EXPECT_GT(after.process_ns.at("sleep"), before.process_ns.at("sleep"));
  EXPECT_THAT(Run({"report", "--since", "10m", "--process", "sleep"}).out, HasSubstr("nanosleep"));
  ExpectRefusal(Run({"report", "--since", "3h", "--until", "2h"}), 1, "no history at that time");
}

TEST_F(DaemonTest, AGapInHistoryShowsInEveryQueryOverIt) {
  StartContinuous();
  SliceOfHistory();
  EXPECT_THAT(Run({"report", "--since", "10m"}).out, testing::Not(HasSubstr("missing")));
  daemon_.reset();
  sleep(1);
  StartContinuous();
  for (const char* command : {"report", "stacks"}) {
    EXPECT_THAT(Run({command, "--since", "10m"}).err, HasSubstr("history is missing from"));
  }
  EXPECT_THAT(Run({"report", "--since", "10m", "--process", "sleep"}).out,
              HasSubstr("s of history missing"));
  ASSERT_EQ(Run({"record", "--since", "10m", "-o", "saved"}).status, 0);
  EXPECT_THAT(Run({"report", "saved"}).out, HasSubstr("s of history missing"));
}

TEST_F(DaemonTest, StatusAndTheReportAgreeOnTheOverhead) {
  StartContinuous();
  const auto report = nlohmann::json::parse(Run({"report", "--since", "10m", "--json"}).out);
  const auto status = nlohmann::json::parse(Run({"status", "--json"}).out)["captures"][0];
  EXPECT_EQ(status["cost_ns"], report["quality"]["cost_ns"]);
  EXPECT_DOUBLE_EQ(status["cost_ns"].get<double>() / status["capacity_ns"].get<double>(),
                   report["quality"]["overhead_fraction"]);
}

TEST_F(DaemonTest, ASliceHoldsOnlyItsTimes) {
  StartContinuous();
  sleep(1);
  const int64_t since_s = UnixNs() / kSecond;
  usleep(100'000);
  const Contents slice = SliceOfHistory("@" + std::to_string(since_s));
  EXPECT_EQ(slice.begin_ns, since_s * kSecond);
  EXPECT_NEAR(slice.process_ns.at("sleep"), slice.end_ns - slice.begin_ns, 20 * kMillisecond);
}

TEST_F(DaemonTest, ADamagedSegmentCostsOnlyItself) {
  StartContinuous();
  SliceOfHistory();
  daemon_->Signal(SIGTERM);
  daemon_->Wait();
  RunProgram({"sh", "-c", "printf rubbish 1<>$(echo state/history/*)"}, dir_.path());
  StartContinuous();
  const Outcome report = Run({"report", "--since", "10m"});
  EXPECT_EQ(report.status, 0);
  EXPECT_THAT(report.err, HasSubstr("damaged"));
  EXPECT_THAT(report.out, HasSubstr("sleep"));
}

TEST_F(DaemonTest, AFollowerReadsOnFromItsCursor) {
  StartContinuous();
  SliceOfHistory();
  pb::Request list;
  list.mutable_list();
  const pb::Segment seen = Ask(list).segments().segments(0);
  SliceOfHistory();
  pb::Request read;
  read.mutable_segment()->set_number(seen.number());
  const std::string whole = Ask(read).data().stream();
  read.mutable_segment()->set_offset_bytes(seen.size_bytes());
  ASSERT_GT(whole.size(), seen.size_bytes());
  EXPECT_THAT(Ask(read).data().stream(), testing::StartsWith(whole.substr(seen.size_bytes())));
}

TEST_F(DaemonTest, ReloadsOnSighupAndKeepsTheOldSettingsAfterAMistake) {
  const std::string scope = "continuous = true\nstate-dir = \"state\"\nscope-pid = ";
  const auto reload = [&](const std::string& toml) {
    ASSERT_TRUE(WriteFile(dir_ / "perfd.toml", toml).ok());
    daemon_->Signal(SIGHUP);
  };
  const auto runs_at = [&](int hz) {
    const pb::DaemonStatus status = Status();
    return status.captures_size() == 1 && status.captures(0).frequency_hz() == hz;
  };
  ASSERT_TRUE(WriteFile(dir_ / "perfd.toml", "").ok());
  StartDaemon({"--config", "perfd.toml"});
  reload(scope + Sleeper() + "\nfrequency = 29");
  ASSERT_TRUE(Eventually([&] { return runs_at(29); }));

  for (const auto& mistake : std::vector<std::pair<std::string, std::string>>{
           {Sleeper() + "\nfrequency = 31\ncolour = 1", "colour"},
           {Sleeper() + "\nfrequency = fast", "fast"},
           {Sleeper() + "\ngroup = \"users\"", "restart"},
           {"99999999", "99999999"}}) {
    reload(scope + mistake.first);
    ASSERT_TRUE(Eventually(
        [&] { return Problem("bad-config").find(mistake.second) != std::string::npos; }));
    EXPECT_THAT(daemon_->Err(), HasSubstr(mistake.second));
    EXPECT_TRUE(runs_at(29));
  }
  reload("");
  EXPECT_TRUE(Eventually([&] { return Status().captures().empty(); }));
  EXPECT_THAT(SliceOfHistory().process_ns, Contains(Key("sleep")));
}

}  // namespace
}  // namespace perfd::test
