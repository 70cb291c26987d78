// From faults to a stream's rows, on made-up page tables.

#include <map>

#include <gtest/gtest.h>

#include "base/units.h"
#include "daemon/batch/holdings.h"
#include "daemon/memory/fault_pace.h"
#include "daemon/memory/followed_pages.h"

namespace perfd {
namespace {

constexpr int64_t kMegabyte = 1 << 20;
constexpr uint32_t kPid = 7;
constexpr uint64_t kMm = 0xffff888012345000;

class FollowedPagesTest : public testing::Test {
 protected:
  // Each page takes a microsecond. The toucher is told by its thread's serial.
  void Touch(uint64_t toucher, int64_t first_mb, int64_t megabytes, bool seen = true) {
    for (int64_t at = first_mb * kMegabyte; at < (first_mb + megabytes) * kMegabyte;
         at += PERFD_PAGE_BYTES) {
      now_ns_ += kMicrosecond;
      const uint64_t mapping = tables_[at] = (physical_ += PERFD_PAGE_BYTES) | PERFD_MAPS_RESIDENT;
      if (!seen || perfd_page_draw(kMm, at) >= PageThreshold(sampling_.pages_per_sample)) continue;
      perfd_stack record{};
      record.header = {.time_ns = static_cast<uint64_t>(now_ns_), .serial = toucher, .pid = kPid};
      record.fault = {{static_cast<uint64_t>(at)}, kMm};
      touchers_[FaultIdOf(record.header)] = toucher;
      pages_.NoteSize(now_ns_, std::ssize(tables_) * PERFD_PAGE_BYTES);
      pages_.Touch(record);
      pages_.Confirm({PERFD_MAPPED, kPid, record.fault.page.address, mapping});
    }
  }
  void Free(int64_t first_mb, int64_t megabytes) {
    tables_.erase(tables_.lower_bound(first_mb * kMegabyte),
                  tables_.lower_bound((first_mb + megabytes) * kMegabyte));
  }
  void Look() {
    const auto find = [&](MemoryHandle, std::span<perfd_page_query> queries) {
      for (perfd_page_query& query : queries) {
        const auto found = tables_.find(query.new_address = query.page.address);
        query.new_mapping = query.mapping = found == tables_.end() ? 0 : found->second;
      }
      most_queries_ = std::max(most_queries_, queries.size());
      return PERFD_PAGES_FOUND;
    };
    pages_.Look(find, now_ns_ += kSecond);
  }
  double HeldMb(uint64_t toucher, int64_t time_ns = INT64_MAX) {
    double bytes = 0;
    for (const PageChange& change : changes_) {
      if (touchers_[change.fault] == toucher && change.time_ns <= time_ns)
        bytes += change.held_bytes;
    }
    return bytes / kMegabyte;
  }

  FaultSampling sampling_{128, 8192};
  std::vector<PageChange> changes_;
  FollowedPages pages_{sampling_, changes_};
  std::map<uint64_t, uint64_t> tables_;
  std::map<FaultId, uint64_t> touchers_;
  uint64_t physical_ = 0;
  int64_t now_ns_ = kSecond;
  size_t most_queries_ = 0;
};

TEST_F(FollowedPagesTest, AReleaseIsDatedBackToTheFall) {
  for (const bool looks : {true, false}) {
    const int64_t first_mb = looks ? 0 : 1000;
    Touch(1, first_mb, 40);
    const int64_t before_ns = now_ns_;
    Free(first_mb, 40);
    Touch(2, first_mb + 100, 30);
    const int64_t after_ns = now_ns_;
    looks ? Look() : pages_.End(now_ns_ + kSecond);
    EXPECT_NEAR(HeldMb(1, before_ns), 40, 2);
    EXPECT_NEAR(HeldMb(1, after_ns), 0, 2);
    EXPECT_NEAR(HeldMb(2, after_ns), looks ? 30 : 60, 2);
  }
  EXPECT_EQ(HeldMb(1) + HeldMb(2), 0);
}

TEST_F(FollowedPagesTest, AnAddressThatIsTouchedAgainChangesHands) {
  Touch(1, 0, 40);
  Free(0, 40);
  Touch(2, 0, 40);
  Look();
  EXPECT_EQ(HeldMb(1), 0);
  EXPECT_NEAR(HeldMb(2), 40, 2);
}

TEST_F(FollowedPagesTest, ManyPagesAreThinnedAndKeepTheirShares) {
  sampling_.most_pages = 100;
  Touch(1, 0, 150);
  Touch(2, 150, 50);
  Look();
  EXPECT_LE(most_queries_, 100U);
  EXPECT_NEAR(HeldMb(1), 150, 10);
  EXPECT_NEAR(HeldMb(2), 50, 10);
}

TEST_F(FollowedPagesTest, AfterAGapOnlyWhatLastsStandsForMore) {
  sampling_.scale = 4;
  sampling_.cycle_ns = 300 * kMillisecond;
  Touch(1, 0, 20);
  Touch(1, 100, 60, /*seen=*/false);
  Touch(2, 20, 20);
  EXPECT_NEAR(HeldMb(2), 20, 2);
  sampling_.latest_gap_ns = INT64_MAX;
  Free(20, 20);
  Touch(3, 20, 20, /*seen=*/false);
  Look();
  EXPECT_NEAR(HeldMb(1), 80, 8);
  EXPECT_EQ(HeldMb(2), 0);
}

TEST_F(FollowedPagesTest, ABurstAfterAGapStandsForNoMoreThanThereIs) {
  Touch(1, 0, 50);
  sampling_.scale = 8;
  Touch(2, 50, 50);
  Look();
  EXPECT_NEAR(HeldMb(2), 50, 3);
}

class FaultPaceTest : public testing::Test {
 protected:
  // Faults cost ten times the share. Gives how many of the turns sampled.
  int Run(int ticks, int64_t risen_bytes) {
    int sampled = 0;
    for (int tick = 0; tick < ticks; ++tick) {
      turn_ = pace_.Tick(100 * kMillisecond, turn_.samples ? 10 * kMillisecond : 0, risen_bytes);
      sampled += turn_.samples ? 1 : 0;
      stood_for_ += turn_.samples ? turn_.scale : 0;
    }
    return sampled;
  }

  FaultPace pace_{0.01, kSecond};
  FaultPace::Turn turn_;
  int64_t stood_for_ = 0;
};

TEST_F(FaultPaceTest, KeepsToItsShareAndStandsForAllTheTime) {
  EXPECT_NEAR(Run(1000, kMegabyte / 10), 5 + 100, 2);
  EXPECT_NEAR(stood_for_, 1000, 10);
}

TEST_F(FaultPaceTest, SpendsItsReserveOnlyWhileAPeakRises) {
  Run(100, 0);
  EXPECT_EQ(Run(50, 10 * kMegabyte), 50);
  EXPECT_NEAR(Run(100, 0), 10 + 9, 2);
  EXPECT_NEAR(Run(1000, 10 * kMegabyte), 46 + 100, 3);
}

TEST(Holdings, ASampleJustAfterAProcessEndsIsNoReading) {
  TableBuilder rows;
  const ProcessId process = rows.Add(Process{.pid = kPid});
  RawBatch raw;
  raw.memory = {{{process, 10, 50 * kMegabyte}, 1},
                {{process, kSecond + 1, 80 * kMegabyte}, 1},
                {{process, kSecond, 0}, 0}};
  Batch batch;
  Holdings(kMillisecond).Add(raw, rows.tables(), batch);
  ASSERT_EQ(batch.memory.size(), 2U);
  EXPECT_EQ(batch.memory.back().rss_bytes, 0);
}

TEST(Holdings, ANewSegmentGivesAllThatIsHeldAgain) {
  TableBuilder first;
  const ProcessId process = first.Add(Process{.pid = kPid});
  const ThreadId thread = first.Add(Thread{process, kPid});
  const SiteId site = first.Add(Site{.exact = true});
  RawBatch raw;
  raw.memory = {{{process, 10, 50 * kMegabyte}, 1, MemoryOrigin::kEarlier},
                {{process, kSecond, 80 * kMegabyte}, 1, MemoryOrigin::kEarlier}};
  raw.faults = {{FaultId{1}, thread, site}};
  raw.pages = {true, false, {{FaultId{1}, 20, 30 * kMegabyte, 30 * kMegabyte, 1}}};
  Holdings holdings(kMillisecond);
  Batch before;
  holdings.Add(raw, first.tables(), before);

  TableBuilder second;
  TableImporter import(first.tables(), second);
  holdings.Import(import);
  RawBatch quiet;
  quiet.pages.followed = true;
  Batch after;
  holdings.Add(quiet, second.tables(), after);
  const MemoryReading reading{.process = process,
                              .time_ns = kSecond + 1,
                              .rss_bytes = 80 * kMegabyte,
                              .earlier_bytes = 50 * kMegabyte,
                              .sampled_bytes = 30 * kMegabyte,
                              .restarts = true};
  EXPECT_EQ(after.memory, std::vector{reading});
  EXPECT_EQ(after.holdings, (std::vector<Holding>{{thread, site, kSecond + 1, 30 * kMegabyte}}));
  EXPECT_EQ(before.holdings.size(), 1U);
}

}  // namespace
}  // namespace perfd
