// The framing, requests and settings.
#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "base/file.h"
#include "base/version.h"
#include "daemon/server/request.h"
#include "daemon/server/settings.h"
#include "proto/channel.h"
#include "proto/control.pb.h"
#include "tests/support/paths.h"

namespace perfd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class ChannelTest : public testing::Test {
 protected:
  ChannelTest() {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    near_.emplace(UniqueFd(ends[0]));
    far_.emplace(UniqueFd(ends[1]));
  }
  absl::StatusOr<std::string> Receive() { return near_->Receive(100, 10 * kMillisecond); }

  std::optional<Channel> near_;
  std::optional<Channel> far_;
};

TEST_F(ChannelTest, KeepsMessagesApart) {
  for (const char* message : {"one", "", "three"}) ASSERT_TRUE(far_->Send(message, kSecond).ok());
  far_.reset();
  for (const char* message : {"one", "", "three"}) EXPECT_EQ(Receive().value(), message);
  EXPECT_TRUE(absl::IsUnavailable(Receive().status()));
}

TEST_F(ChannelTest, RefusesAnOversizedFrameFromItsHeaderAlone) {
  ASSERT_TRUE(WriteAll(far_->fd(), "PFDC\xff\xff\xff\xff").ok());
  EXPECT_TRUE(absl::IsDataLoss(Receive().status()));
}

TEST_F(ChannelTest, GivesUpOnAPeerThatStalls) {
  ASSERT_TRUE(WriteAll(far_->fd(), "PFD").ok());
  EXPECT_TRUE(absl::IsDeadlineExceeded(Receive().status()));
  EXPECT_TRUE(absl::IsDeadlineExceeded(near_->Send(std::string(16 << 20, 'x'), kMillisecond)));
}

pb::Request PidRequest() {
  pb::Request request;
  request.set_version(std::string(Version()));
  request.mutable_capture()->add_pids(41);
  return request;
}

TEST(RequestTest, LeavesUnsaidOptionsAtTheirDefaults) {
  pb::CaptureRequest request = PidRequest().capture();
  EXPECT_EQ(ToCaptureOptions(request).value(), (CaptureOptions{.pids = {41}, .target = "pid 41"}));
  request.set_fork_depth(0);
  request.set_wakers(false);
  request.add_labels("job=a=b");
  const CaptureOptions options = ToCaptureOptions(request).value();
  EXPECT_EQ(options.fork_depth, 0);
  EXPECT_FALSE(options.wakers);
  EXPECT_THAT(options.labels, ElementsAre(Pair("job", "a=b")));
}

TEST(RequestTest, AClientOfTheReleaseBeforeIsToldWhatToDo) {
  pb::Request request = PidRequest();
  request.set_version("0.1.0");
  EXPECT_THAT(Message(ParseRequest(request.SerializeAsString()).status()),
              testing::HasSubstr("perfd-ctl is version 0.1.0; restart the daemon"));
}

TEST(RequestTest, RefusesValuesOutOfRange) {
  using Edit = void (*)(pb::CaptureRequest&);
  const Edit edits[] = {
      [](auto& r) { r.clear_pids(); },
      [](auto& r) { r.set_all(true); },
      [](auto& r) { r.add_pids(-1); },
      [](auto& r) { r.clear_pids(), r.set_cgroup("a/../../etc"); },
      [](auto& r) { r.set_frequency_hz(0); },
      [](auto& r) { r.set_max_overhead_percent(NAN); },
      [](auto& r) { r.set_max_stack_bytes(INT64_MAX); },
      [](auto& r) { r.set_duration_ns(-1); },
      [](auto& r) { r.set_batch_interval_ns(1); },
      [](auto& r) { r.add_labels("no value"); },
  };
  for (const Edit& edit : edits) {
    pb::Request request = PidRequest();
    edit(*request.mutable_capture());
    EXPECT_TRUE(absl::IsInvalidArgument(ParseRequest(request.SerializeAsString()).status()))
        << &edit - edits;
  }
}

TEST(RequestTest, WhatSurvivesMutationIsInRange) {
  pb::Request seed = PidRequest();
  seed.mutable_capture()->set_frequency_hz(99);
  seed.mutable_capture()->set_max_overhead_percent(2);
  seed.mutable_capture()->set_max_stack_bytes(8192);
  seed.mutable_capture()->add_labels("a=b");
  std::mt19937 random(7);
  int accepted = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string bytes = seed.SerializeAsString();
    for (int flips = 1 + round % 3; flips > 0; --flips) bytes[random() % bytes.size()] = random();
    const absl::StatusOr<pb::Request> request = ParseRequest(bytes);
    if (!request.ok() || !request->has_capture()) continue;
    ++accepted;
    const CaptureOptions options = ToCaptureOptions(request->capture()).value();
    ASSERT_TRUE(options.frequency_hz >= 1 && options.frequency_hz <= kMaxFrequencyHz);
    ASSERT_TRUE(options.max_overhead_percent > 0 && options.max_overhead_percent <= 100);
    ASSERT_TRUE(options.max_stack_bytes >= kMinStackBytes &&
                options.max_stack_bytes <= kMaxStackBytes);
    ASSERT_THAT(options.pids, testing::Each(testing::Gt(0)));
  }
  EXPECT_GT(accepted, 1000);
}

absl::StatusOr<std::optional<Settings>> WithConfig(const std::string& toml,
                                                   std::vector<std::string> flags = {}) {
  const test::TempDir dir;
  PERFD_TRY(WriteFile(dir / "perfd.toml", toml));
  flags.insert(flags.end(), {"--config", dir / "perfd.toml"});
  return ReadSettings(flags);
}

TEST(SettingsTest, CapturesNothingByDefault) {
  const Settings settings = ReadSettings({}).value().value();
  EXPECT_FALSE(settings.continuous.has_value());
  EXPECT_EQ(settings.state_dir, "");
}

TEST(SettingsTest, ThePackagedFileIsContinuousAndShowsTheTrueDefaults) {
  std::string toml = ReadFile(test::SourcePath("packaging/perfd.toml")).value();
  const Settings packaged = WithConfig(toml).value().value();
  const CaptureOptions capture = packaged.continuous.value();
  EXPECT_TRUE(capture.all && capture.continuous && !capture.wakers);
  EXPECT_EQ(capture.frequency_hz, 19);
  EXPECT_EQ(capture.max_overhead_percent, 1);

  for (size_t at = 0; (at = toml.find("\n#", at + 1)) != std::string::npos;) {
    if (toml[at + 2] != ' ') toml[at + 1] = ' ';
  }
  const Settings shown = WithConfig(toml).value().value();
  EXPECT_EQ(shown.continuous.value().frequency_hz, capture.frequency_hz);
  EXPECT_EQ(shown.history.retain_ns, packaged.history.retain_ns);
  EXPECT_EQ(shown.history.max_disk_bytes, packaged.history.max_disk_bytes);
  EXPECT_EQ(shown.max_captures, packaged.max_captures);
  EXPECT_EQ(shown.labels.size(), 2);
}

TEST(SettingsTest, ACarriageReturnEndsAComment) {
  EXPECT_EQ(WithConfig("# A comment\rmax-captures = 5\r").value().value().max_captures, 5);
}

TEST(SettingsTest, FlagsOverrideAFileWithABomAndCrlf) {
  const Settings settings =
      WithConfig(
          "\xef\xbb\xbf"
          "frequency = 49\r\n\r\ncontinuous = true\r\nretain = \"2h\" # short\r\n"
          "debug-dir = [\r\n \"/a b\",\r\n \"/c\",\r\n]\r\n[label]\r\nrole = \"db, primary\"\r\n",
          {"--frequency", "7", "--label", "zone=b"})
          .value()
          .value();
  EXPECT_EQ(settings.continuous.value().frequency_hz, 7);
  EXPECT_EQ(settings.history.retain_ns, 2 * kHour);
  EXPECT_THAT(settings.debug_dirs, ElementsAre("/a b", "/c"));
  EXPECT_THAT(settings.labels, ElementsAre(Pair("role", "db, primary"), Pair("zone", "b")));
}

// CLI11 2.1 takes the rest of the line for a comment, and 2.4 does not.
TEST(SettingsTest, AQuotedHashIsKeptOrRefused) {
  const auto settings = WithConfig("log-file = \"a#b\"");
  if (settings.ok()) {
    EXPECT_EQ(settings->value().log_file, "a#b");
  } else {
    EXPECT_THAT(std::string(Message(settings.status())), HasSubstr("log-file: "));
  }
}

TEST(SettingsTest, NamesTheKeyThatIsWrong) {
  for (const auto& [toml, key] : std::vector<std::pair<std::string, std::string>>{
           {"frequncy = 19", "unknown key 'frequncy'"},
           {"[history]\nretain = 1", "unknown key 'history.retain'"},
           {"help = true", "unknown key 'help'"},
           {"frequency = 0", "frequency: '0'"},
           {"frequency = [1, 2]", "frequency: takes one value"},
           {"frequency =", "frequency"},
           {"retain = \"soon\"", "retain: "},
           {"continuous = maybe", "continuous: 'maybe'"},
           {"max-disk = 1", "max-disk"},
           {"label = [\"x\"]", "label: "},
           {"scope-pid = 1\nscope-cgroup = \"/a\"", "scope-pid or scope-cgroup"}}) {
    EXPECT_THAT(std::string(Message(WithConfig(toml).status())), HasSubstr(key)) << toml;
  }
}

}  // namespace
}  // namespace perfd
