#include "daemon/history/history.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <random>

#include <gmock/gmock.h>

#include "base/file.h"
#include "proto/stream.h"
#include "tests/support/paths.h"

namespace perfd {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class HistoryTest : public testing::Test {
 protected:
  absl::StatusOr<std::unique_ptr<History>> OpenAt(const std::string& directory) {
    const auto report = [this](std::string_view kind, std::string_view) {
      reports_.emplace_back(kind);
    };
    return History::Open({directory, limits_, report, [this] { return steady_ns_; }});
  }

  void Reopen() {
    history_.reset();
    history_ = OpenAt(dir_ / "history").value();
    writer_.reset();
  }

  // Ten seconds, as a session would write them. `bulk_bytes` do not compress.
  void AppendBatch(size_t bulk_bytes = 0) {
    const bool starts_segment = !writer_.has_value();
    if (starts_segment) writer_.emplace(Origin{.continuous = true});
    Batch batch = {.begin_ns = now_ns_, .end_ns = now_ns_ + 10 * kSecond, .notices = {""}};
    while (batch.notices[0].size() < bulk_bytes) batch.notices[0] += static_cast<char>(random_());
    const std::string bytes = writer_->Write(Tables(), batch).value();
    now_ns_ = batch.end_ns;
    steady_ns_ += 10 * kSecond;
    if (history_->Append(bytes, starts_segment, batch.begin_ns, batch.end_ns) ==
        History::Next::kNewSegment) {
      writer_.reset();
    }
  }

  static std::string BytesOf(const History& history, uint64_t number, int64_t offset = 0) {
    std::string bytes;
    const auto gather = [&](std::string_view piece) {
      bytes += piece;
      return absl::OkStatus();
    };
    EXPECT_TRUE(history.Read(number, offset, gather).ok());
    return bytes;
  }

  static int CountBatches(const History& history) {
    int count = 0;
    for (const SegmentFile& file : history.List()) {
      StreamReader reader;
      reader.Feed(BytesOf(history, file.number));
      reader.EndOfInput();
      while (reader.Next().value().has_value()) ++count;
    }
    return count;
  }

  int64_t BytesOnDisk() const {
    int64_t total = 0;
    for (const SegmentFile& file : history_->List()) total += ReadFile(PathOf(file))->size();
    return total;
  }

  std::string PathOf(const SegmentFile& file) const { return dir_ / ("history/" + file.name); }

  test::TempDir dir_;
  History::Limits limits_;
  std::vector<std::string> reports_;
  int64_t steady_ns_ = 0;
  int64_t now_ns_ = UnixNs();
  std::mt19937 random_{1};
  std::optional<SegmentWriter> writer_;
  std::unique_ptr<History> history_;
};

TEST_F(HistoryTest, KeepsTimesAndNumbersAcrossARestart) {
  Reopen();
  const int64_t begin_ns = now_ns_;
  AppendBatch();
  AppendBatch();
  Reopen();
  AppendBatch();
  const std::vector<SegmentFile> files = history_->List();
  ASSERT_EQ(files.size(), 2);
  EXPECT_EQ(files[0].begin_ns, begin_ns);
  EXPECT_EQ(files[0].end_ns, begin_ns + 20 * kSecond);
  EXPECT_FALSE(files[0].open);
  EXPECT_TRUE(files[1].open);
  EXPECT_EQ(files[1].number, files[0].number + 1);
  EXPECT_EQ(CountBatches(*history_), 3);
  EXPECT_THAT(reports_, IsEmpty());
}

TEST_F(HistoryTest, IsClosedToOthers) {
  ASSERT_EQ(mkdir((dir_ / "history").c_str(), 0755), 0);
  Reopen();
  AppendBatch();
  for (const std::string& path : {dir_ / "history", PathOf(history_->List()[0])}) {
    struct stat file {};
    ASSERT_EQ(stat(path.c_str(), &file), 0);
    EXPECT_EQ(file.st_mode & 077, 0) << path;
  }
}

TEST_F(HistoryTest, BelongsToOneDaemon) {
  Reopen();
  EXPECT_TRUE(absl::IsFailedPrecondition(OpenAt(dir_ / "history").status()));
}

TEST_F(HistoryTest, AFollowerGetsOnlyWhatIsNew) {
  Reopen();
  AppendBatch();
  const SegmentFile first = history_->List()[0];
  const std::string before = BytesOf(*history_, first.number);
  AppendBatch();
  EXPECT_EQ(before + BytesOf(*history_, first.number, first.size_bytes), *ReadFile(PathOf(first)));
  EXPECT_TRUE(absl::IsNotFound(history_->Read(first.number - 1, 0, nullptr)));
}

TEST_F(HistoryTest, ACrashAtAnyByteCostsOnlyTheLastBatch) {
  Reopen();
  AppendBatch();
  AppendBatch();
  const int64_t intact_bytes = BytesOnDisk();
  const int64_t intact_until_ns = now_ns_;
  AppendBatch();
  const SegmentFile open = history_->List()[0];
  const std::string bytes = ReadFile(PathOf(open)).value();
  for (size_t cut = intact_bytes + 1; cut < bytes.size(); ++cut) {
    const test::TempDir crashed;
    ASSERT_TRUE(WriteFile(crashed / open.name, bytes.substr(0, cut)).ok());
    reports_.clear();
    const auto recovered = OpenAt(crashed.path()).value();
    EXPECT_EQ(CountBatches(*recovered), 2);
    EXPECT_EQ(recovered->List()[0].end_ns, intact_until_ns);
    EXPECT_THAT(reports_, ElementsAre("damaged-segment"));
  }
}

TEST_F(HistoryTest, RubbishInTheDirectoryStopsNothing) {
  Reopen();
  ASSERT_TRUE(WriteFile(dir_ / "history/7.perfd", std::string(4096, '\0')).ok());
  ASSERT_TRUE(WriteFile(dir_ / "history/notes.perfd", "not ours").ok());
  Reopen();
  AppendBatch();
  EXPECT_THAT(reports_, ElementsAre("damaged-segment"));
  EXPECT_EQ(history_->List().back().number, 8);
  EXPECT_EQ(*ReadFile(dir_ / "history/notes.perfd"), "not ours");
}

TEST_F(HistoryTest, ASegmentRemovedByHandIsReported) {
  Reopen();
  AppendBatch();
  history_->Seal();
  const SegmentFile file = history_->List()[0];
  unlink(PathOf(file).c_str());
  EXPECT_TRUE(absl::IsDataLoss(history_->Read(file.number, 0, nullptr)));
  EXPECT_THAT(reports_, ElementsAre("damaged-segment"));
}

TEST_F(HistoryTest, NeverPassesMaxDiskAndKeepsMostOfIt) {
  limits_.max_disk_bytes = 64 << 10;
  Reopen();
  for (int i = 0; i < 100; ++i) {
    AppendBatch(random_() % 4000);
    ASSERT_LE(BytesOnDisk(), limits_.max_disk_bytes);
  }
  EXPECT_GT(BytesOnDisk(), limits_.max_disk_bytes * 3 / 4);
  EXPECT_EQ(history_->List().back().end_ns, now_ns_);
  EXPECT_THAT(reports_, IsEmpty());
  AppendBatch(100 << 10);
  EXPECT_THAT(reports_, ElementsAre("disk-full"));
  EXPECT_GT(BytesOnDisk(), limits_.max_disk_bytes * 3 / 4);
}

TEST_F(HistoryTest, ExpiresByAge) {
  limits_.retain_ns = 160 * kSecond;
  Reopen();
  for (int i = 0; i < 50; ++i) AppendBatch();
  history_->Expire();
  const int64_t kept_ns = now_ns_ - history_->List()[0].begin_ns;
  EXPECT_GE(kept_ns, limits_.retain_ns);
  EXPECT_LE(kept_ns, limits_.retain_ns * 5 / 4);
}

TEST_F(HistoryTest, AStepOfTheClockExpiresNothing) {
  Reopen();
  for (const int64_t step_ns : {0 * kDay, 400 * kDay, -800 * kDay}) {
    now_ns_ += step_ns;
    writer_.reset();
    AppendBatch();
  }
  history_->Expire();
  EXPECT_EQ(CountBatches(*history_), 3);
}

TEST_F(HistoryTest, AFailedWriteLosesOneBatchAndLeavesNoneOfIt) {
  Reopen();
  AppendBatch();
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small = {1000, usual.rlim_max};
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  AppendBatch(2000);
  setrlimit(RLIMIT_FSIZE, &usual);
  AppendBatch();
  Reopen();
  EXPECT_THAT(reports_, ElementsAre("write-failed"));
  EXPECT_EQ(CountBatches(*history_), 2);
}

}  // namespace
}  // namespace perfd
