#include <algorithm>
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/file.h"
#include "cli/fleet/outliers.h"
#include "cli/fleet/sql.h"
#include "cli/query/service.h"
#include "cli/ship/cursor.h"
#include "cli/ship/shipper.h"
#include "tests/support/paths.h"
#include "tests/support/text_recording.h"

namespace perfd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Keeps the largest total of each key, as the samples table does.
class LargestTotals : public Destination {
 public:
  std::string Name() const override { return "test"; }
  absl::Status Check() override { return absl::OkStatus(); }
  absl::Status Send(const MinuteTotals& minutes, Sender&) override {
    for (const MinuteTotal& total : minutes.threads().Unsent()) {
      int64_t& kept = rows[{minutes.segment_id(), total.key}];
      kept = std::max(kept, total.amount);
      pushed_ns += total.unsent_amount;
    }
    return absl::OkStatus();
  }

  std::map<std::pair<uint64_t, MinuteKey>, int64_t> rows;
  int64_t pushed_ns = 0;
};

TEST(Shipper, CountsEachBatchOnceWhereverItIsKilled) {
  const test::TextRecording shapes("a/1/a/1 1s running main;f\na/1/b/2 1s blocked:lock main;g");
  std::mt19937 random(7);
  std::vector<Batch> batches(40);
  int64_t total_ns = 0;
  int64_t now_ns = test::kRecordingStartNs;
  for (Batch& batch : batches) {
    batch.begin_ns = std::exchange(now_ns, now_ns + 10 * kSecond);
    batch.end_ns = now_ns;
    for (Sample sample : shapes.batch.samples) {
      sample.weight_ns = static_cast<int64_t>(1 + random() % 150) * kSecond;
      sample.time_ns = now_ns - sample.weight_ns;
      total_ns += batch.samples.emplace_back(sample).weight_ns;
    }
  }

  for (int trial = 0; trial < 50; ++trial) {
    LargestTotals server;
    Sender sender({});
    for (size_t cursor = 0; cursor < batches.size();) {
      Shipper shipper(server, sender, static_cast<int64_t>(1 + random() % 100) * kSecond);
      const size_t sent = cursor;
      const size_t killed_at = random() % (batches.size() + 10);
      size_t read = 0;
      shipper.on_sent = [&](int64_t) {
        if (random() % 4 != 0) cursor = read;  // or the cursor was not saved in time
        return absl::OkStatus();
      };
      while (read < std::min(killed_at, batches.size())) {
        const DecodedBatch decoded{batches[read], shapes.builder.tables(), shapes.origin,
                                   read == 0};
        ++read;
        ASSERT_TRUE(shipper.Add(decoded, read <= sent).ok());
      }
      if (killed_at > batches.size()) {
        ASSERT_TRUE(shipper.Flush().ok());
      }
    }
    int64_t kept_ns = 0;
    for (const auto& [key, ns] : server.rows) kept_ns += ns;
    EXPECT_EQ(kept_ns, total_ns);
    EXPECT_GE(server.pushed_ns, total_ns);
  }
}

std::unique_ptr<MinuteTotals> MinutesOf(const test::TextRecording& recording) {
  const DecodedBatch decoded{recording.batch, recording.builder.tables(), recording.origin, true};
  auto minutes = std::make_unique<MinuteTotals>(decoded);
  minutes->Add(decoded);
  return minutes;
}

std::vector<MinuteTotal> ThreadTotalsOf(const test::TextRecording& recording) {
  return MinutesOf(recording)->threads().Unsent();
}

TEST(MinuteTotals, SpreadsAWaitOverItsMinutes) {
  static_assert(test::kRecordingStartNs % kMinute == 20 * kSecond);
  std::vector<int64_t> seconds;
  for (const auto& total : ThreadTotalsOf(test::TextRecording("a/1/a/1 130s blocked:disk main"))) {
    seconds.push_back(total.amount / kSecond);
  }
  EXPECT_THAT(seconds, ElementsAre(40, 60, 30));
}

TEST(MinuteTotals, BoundsTheRowsOfAnAbsurdWait) {
  const test::TextRecording recording("a/1/a/1 9000d blocked:disk main");
  const std::vector<MinuteTotal> totals = ThreadTotalsOf(recording);
  int64_t sum_ns = 0;
  for (const MinuteTotal& total : totals) sum_ns += total.amount;
  EXPECT_EQ(sum_ns, 9000 * kDay);
  EXPECT_LE(totals.size(), 1441);
}

TEST(MinuteTotals, JoinsThreadsAndProcessesOfOneProgram) {
  const test::TextRecording recording(
      "a/1/x/1 1s running f\na/1/y/2 1s running f\na/3/x/3 1s running f");
  const std::vector<MinuteTotal> totals = ThreadTotalsOf(recording);
  ASSERT_EQ(totals.size(), 1);
  EXPECT_EQ(totals[0].amount, 3 * kSecond);
}

TEST(MinuteTotals, JoinsTheUnnamedJitCodeOfAllProcesses) {
  test::TextRecording recording("a/1/x/1 1s running f\na/2/x/2 1s running f");
  TableBuilder& builder = recording.builder;
  uint64_t process = 0;
  for (Sample& sample : recording.batch.samples) {
    const Frame frame{.kind = FrameKind::kJit,
                      .awaits_name = builder.Add(JitAddress{++process, 0x1000})};
    sample.site = builder.Add(Site{.stack = builder.Add(Stack{.frame = builder.Add(frame)})});
  }
  EXPECT_EQ(ThreadTotalsOf(recording).size(), 1);
}

TEST(MinuteTotals, KeepsEventsAndTasksApartFromThreads) {
  test::TextRecording recording("a/1/x/1 1s running f");
  TableBuilder& builder = recording.builder;
  Sample sample = recording.batch.samples[0];
  const EventTypeId type = builder.Add(EventType{builder.Add("resident"), builder.Add("bytes")});
  for (const int64_t amount : {8192, -4096}) {
    recording.batch.events.push_back({type, sample.thread, sample.site, sample.time_ns, amount});
  }
  sample.thread = builder.Add(Thread{.process = builder.tables()[sample.thread].process,
                                     .task = builder.Add(Task{.id = 7})});
  sample.weight_ns = 5 * kSecond;
  recording.batch.task_samples.push_back(sample);

  const auto minutes = MinutesOf(recording);
  const auto amount_is = [](int64_t amount) {
    return ElementsAre(testing::Field(&MinuteTotal::amount, amount));
  };
  EXPECT_THAT(minutes->threads().Unsent(), amount_is(kSecond));
  EXPECT_THAT(minutes->tasks().Unsent(), amount_is(5 * kSecond));
  EXPECT_THAT(minutes->events().Unsent(), amount_is(4096));
}

TEST(MinuteTotals, NamesTheServiceByLabelThenUnitThenProgram) {
  const auto service = [](std::string_view label, std::string_view unit) {
    test::TextRecording recording("nginx/9/nginx/9 1s running main");
    TableBuilder& builder = recording.builder;
    Process process{.pid = 9, .name = builder.Add("nginx"), .unit = builder.Add(unit)};
    if (!label.empty()) process.labels = {{builder.Add("service"), builder.Add(label)}};
    recording.batch.samples[0].thread = builder.Add(Thread{builder.Add(process), 9});
    const auto minutes = MinutesOf(recording);
    const Tables& tables = minutes->tables();
    return std::string(ServiceOf(tables, tables[minutes->threads().Unsent()[0].key.process]));
  };
  EXPECT_EQ(service("shop", "web.service"), "shop");
  EXPECT_EQ(service("", "web.service"), "web");
  EXPECT_EQ(service("", "session-3.scope"), "nginx");
}

TEST(Backoff, DoublesUpToAMinuteWithJitter) {
  Backoff one(1);
  Backoff other(2);
  int64_t ceiling_ns = 500 * kMillisecond;
  for (int retry = 0; retry < 100; ++retry, ceiling_ns = std::min(2 * ceiling_ns, kMinute)) {
    const int64_t wait_ns = one.NextNs();
    EXPECT_GE(wait_ns, ceiling_ns / 2);
    EXPECT_LE(wait_ns, ceiling_ns);
    EXPECT_NE(wait_ns, other.NextNs());
  }
}

TEST(SqlText, LeavesNoQuoteOrBackslashOfItsOwn) {
  EXPECT_EQ(SqlText(std::string("a'\\\n\0é", 7)), R"('a\x27\x5C\x0A\x00\xC3\xA9')");
}

TEST(RowBinary, StopsAtTheEndOfACutAnswer) {
  const std::vector<std::string> texts = {std::string(300, 'x'), ""};
  const std::string bytes = RowWriter().Add(uint32_t{7}, texts).bytes();
  for (size_t size = 0; size <= bytes.size(); ++size) {
    RowReader reader(std::string_view(bytes).substr(0, size));
    uint32_t number = 0;
    std::vector<std::string> read;
    reader.Get(number, read);
    EXPECT_EQ(reader.overran(), size < bytes.size());
    EXPECT_TRUE(reader.overran() || (number == 7 && read == texts));
  }
}

TEST(RowBinary, HashesAsServersAlreadyHold) { EXPECT_EQ(RowWriter().Hash(), 0xEF46DB3751D8E999); }

TEST(CursorFile, HasOneHolderAndOutlivesIt) {
  const test::TempDir directory;
  {
    const absl::StatusOr<CursorFile> file = CursorFile::Lock(directory / "a/b");
    ASSERT_TRUE(file.ok());
    EXPECT_EQ(file->Read()->segment_begin_ns, 0);
    EXPECT_TRUE(file->Write({.segment = 3, .batches = 5, .rejected_batches = 2}).ok());
    EXPECT_THAT(Message(CursorFile::Lock(directory / "a/b").status()),
                HasSubstr("another shipper"));
  }
  const absl::StatusOr<CursorFile> file = CursorFile::Lock(directory / "a/b");
  EXPECT_EQ(file->Read()->batches, 5);
  EXPECT_EQ(file->Read()->rejected_batches, 2);
  ASSERT_TRUE(WriteFile(directory / "a/b/cursor", "segment x").ok());
  EXPECT_THAT(Message(file->Read().status()), HasSubstr("remove it"));
}

// Hosts that draw `samples` from one long-tailed profile.
Peers AlikePeers(int hosts, int samples, std::mt19937& random) {
  Peers peers;
  for (int host = 0; host < hosts; ++host) {
    HostProfile& profile = peers["host" + std::to_string(host)];
    profile.period_ns = kMillisecond;
    for (int left = samples; left > 0; --left) {
      profile.activity_ns[std::to_string(random() % (1 + random() % 60))] += kMillisecond;
    }
  }
  return peers;
}

TEST(Outliers, AlikeHostsRaiseNoAlarm) {
  std::mt19937 random(1);
  for (const int hosts : {3, 4, 10, 100}) {
    for (const int samples : {10, 100, 2000}) {
      EXPECT_TRUE(FindOutliers(AlikePeers(hosts, samples, random)).empty())
          << hosts << " " << samples;
    }
  }
}

TEST(Outliers, NamesTheHostAndWhatItDoes) {
  std::mt19937 random(1);
  Peers peers = AlikePeers(20, 2000, random);
  peers["host7"].activity_ns["compact"] = 500 * kMillisecond;
  for (auto& [activity, ns] : peers["host3"].activity_ns) ns *= 5;  // only busier
  const std::vector<Outlier> outliers = FindOutliers(peers);
  ASSERT_EQ(outliers.size(), 1);
  EXPECT_EQ(outliers[0].host, "host7");
  EXPECT_EQ(outliers[0].activity, "compact");
  EXPECT_DOUBLE_EQ(outliers[0].share, 0.2);
}

}  // namespace
}  // namespace perfd
