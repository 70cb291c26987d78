#include <filesystem>

#include <gmock/gmock.h>

#include "daemon/history/read_plan.h"
#include "daemon/history/roll_up_keeper.h"
#include "fold/fold.h"
#include "proto/control.pb.h"
#include "tests/support/made_up_history.h"
#include "tests/support/paths.h"

namespace perfd {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class RollUpTest : public testing::Test {
 protected:
  void Start() {
    made_up_.Save(dir_ / "history");
    Restart();
  }

  void Restart() {
    keeper_.reset();
    history_.reset();
    const auto report = [this](std::string_view text) { reports_.emplace_back(text); };
    history_ =
        History::Open({dir_ / "history", {}, [=](auto, auto text) { report(text); }}).value();
    store_.emplace(dir_ / "roll-ups");
    keeper_.emplace(*history_, *store_, report);
    segments_ = history_->List();
    request_.set_until_ns(UnixNs());
    request_.set_totals_suffice(true);
  }

  ReadPlan Plan(int64_t quick_rows = 0) {
    return PlanRead(segments_, *store_, request_, quick_rows);
  }

  // Of each step: how many segments its roll-up covers, or 0 for a segment as it is.
  static std::vector<int> Shape(const ReadPlan& plan) {
    std::vector<int> counts;
    counts.reserve(plan.steps.size());
    for (const ReadStep& step : plan.steps)
      counts.push_back(step.roll_up ? step.roll_up->count : 0);
    return counts;
  }

  Sums Read(const ReadPlan& plan) {
    Fold fold({});
    for (const ReadStep& step : plan.steps) {
      StreamReader reader;
      reader.Feed(step.roll_up ? store_->ReadTotals(*step.roll_up).value()
                               : ReadFile(dir_ / ("history/" + step.segments[0].name)).value());
      while (auto batch = reader.Next().value()) fold.Add(*batch);
    }
    return std::move(fold).Finish();
  }

  // "function thread": the time, the samples and the longest.
  static std::map<std::string, std::array<int64_t, 3>> Table(const Sums& sums) {
    const Tables& tables = sums.tables();
    std::map<std::string, std::array<int64_t, 3>> table;
    for (const Total& total : sums.totals) {
      const Frame& leaf = tables[tables[tables[total.site].stack].frame];
      table[tables[leaf.function] + " " + tables[tables[total.thread].name]] = {
          static_cast<int64_t>(total.weight_ns), total.samples, total.longest_ns};
    }
    return table;
  }

  std::vector<std::string> FilesIn(const std::string& folder) const {
    std::vector<std::string> paths;
    for (const auto& file : std::filesystem::directory_iterator(dir_ / folder)) {
      paths.push_back(file.path());
    }
    std::ranges::sort(paths);
    return paths;
  }

  int64_t BytesIn(const std::string& folder) const {
    int64_t bytes = 0;
    for (const std::string& path : FilesIn(folder)) bytes += std::filesystem::file_size(path);
    return bytes;
  }

  test::TempDir dir_;
  test::MadeUpHistory made_up_;  // numbers 60 to 79
  std::vector<std::string> reports_;
  std::unique_ptr<History> history_;
  std::optional<RollUpStore> store_;
  std::optional<RollUpKeeper> keeper_;
  std::vector<SegmentFile> segments_;
  pb::HistoryRequest request_;
};

TEST_F(RollUpTest, AreBuiltForSegmentsThatLackThemAndGiveTheSameTotals) {
  Start();
  EXPECT_EQ(CountWithoutRollUp(segments_, *store_), 20);
  EXPECT_THAT(Shape(Plan()), Each(0));
  const Sums exact = Read(Plan());
  EXPECT_EQ(Table(exact).at("hot server")[0], 20 * made_up_.segment_ns / 4);
  EXPECT_THAT(Table(exact).at("nap sleeper"), ElementsAre(5 * kHour, 1, 5 * kHour));

  keeper_->CatchUp();
  Restart();
  EXPECT_EQ(CountWithoutRollUp(segments_, *store_), 0);
  EXPECT_THAT(Shape(Plan()), ElementsAre(1, 1, 1, 1, 8, 8));
  const Sums quick = Read(Plan());
  EXPECT_EQ(Table(quick), Table(exact));
  EXPECT_EQ(quick.begin_ns, exact.begin_ns);
  EXPECT_EQ(quick.end_ns, exact.end_ns);
  EXPECT_THAT(reports_, IsEmpty());
}

TEST_F(RollUpTest, KeepTasksApartFromThreads) {
  made_up_.has_tasks = true;
  Start();
  const auto exact = Table(Read(Plan()));
  keeper_->CatchUp();
  EXPECT_EQ(Table(Read(Plan())), exact);
  TotalNs tasks_ns = 0;
  for (const ReadStep& step : Plan().steps) {
    StreamReader reader;
    reader.Feed(store_->ReadTotals(step.roll_up.value()).value());
    while (const auto decoded = reader.Next().value()) {
      for (const Total& total : decoded->batch.task_totals) tasks_ns += total.weight_ns;
      for (const Sample& sample : decoded->batch.task_samples) tasks_ns += sample.weight_ns;
    }
  }
  EXPECT_EQ(static_cast<int64_t>(tasks_ns), 1000 * made_up_.segments * made_up_.segment_ns);
}

TEST_F(RollUpTest, APlanIsAsFineAsIsQuick) {
  Start();
  keeper_->CatchUp();
  EXPECT_THAT(Shape(Plan(kQuickRows)), Each(0));
  EXPECT_THAT(Shape(Plan(2000)), Each(1));
  request_.set_totals_suffice(false);
  EXPECT_THAT(Shape(Plan()), Each(0));
}

TEST_F(RollUpTest, StandOnlyForSegmentsThatAreWhollyInsideTheTimes) {
  Start();
  keeper_->CatchUp();
  request_.set_since_ns(segments_[4].begin_ns + 1);
  request_.set_until_ns(segments_[7].begin_ns + 1);
  EXPECT_THAT(Shape(Plan()), ElementsAre(0, 1, 1, 0));
}

TEST_F(RollUpTest, SegmentsWithoutTheProcessAreSkipped) {
  Start();
  keeper_->CatchUp();
  request_.set_totals_suffice(false);
  using Narrow = void (*)(pb::ProcessFilter&);
  for (const Narrow narrow : std::initializer_list<Narrow>{
           [](auto& filter) { filter.add_names("cron"), filter.add_names("absent"); },
           [](auto& filter) { filter.add_pids(5); },
           [](auto& filter) { filter.add_cgroups("/cron"); }}) {
    request_.clear_processes();
    narrow(*request_.mutable_processes());
    const ReadPlan plan = Plan();
    ASSERT_EQ(plan.steps.size(), 1);
    EXPECT_EQ(plan.steps[0].segments[0].number, 67);
    EXPECT_EQ(plan.skipped.size(), 19);
  }
  request_.mutable_processes()->add_names("server");  // which is in no such cgroup
  EXPECT_THAT(Plan().steps, IsEmpty());
}

TEST_F(RollUpTest, NoneThatSumsAThreadWithOthersAnswersForIt) {
  Start();
  keeper_->CatchUp();
  const RollUpKey key = Plan().steps.back().roll_up.value();
  RollUpIndex index = store_->ReadIndex(key).value();
  index.AddMergedIds({10});
  ASSERT_TRUE(store_->Write(key, index, store_->ReadTotals(key).value()).ok());
  request_.add_tids(20);
  EXPECT_EQ(Shape(Plan()).back(), 8);
  request_.add_tids(10);
  EXPECT_EQ(Shape(Plan()).back(), 1);
}

TEST_F(RollUpTest, ADamagedOneIsBuiltAgain) {
  Start();
  keeper_->CatchUp();
  const auto before = Table(Read(Plan()));
  const std::vector<std::string> paths = FilesIn("roll-ups");
  for (size_t n = 0; n < paths.size(); ++n) {
    std::string bytes = ReadFile(paths[n]).value();
    if (n % 3 == 0) bytes.resize(bytes.size() * n / paths.size());
    if (n % 3 == 1) bytes[bytes.size() * n / paths.size()] ^= 1;
    if (n % 3 == 2) bytes.assign(bytes.size(), '\0');
    ASSERT_TRUE(WriteFile(paths[n], bytes).ok());
  }
  Restart();
  for (const auto& [key, entry] : store_->List()) EXPECT_FALSE(store_->ReadTotals(key));
  EXPECT_THAT(FilesIn("roll-ups"), IsEmpty());
  keeper_->CatchUp();
  EXPECT_EQ(FilesIn("roll-ups"), paths);
  EXPECT_EQ(Table(Read(Plan())), before);
}

TEST_F(RollUpTest, OfADamagedSegmentSaysSo) {
  made_up_.samples_in_batch = 1000;
  Start();
  std::filesystem::resize_file(FilesIn("history")[9], segments_[9].size_bytes - 5);
  Restart();
  keeper_->CatchUp();
  EXPECT_THAT(Read(Plan()).notices, ElementsAre(HasSubstr("segment 69 of history is damaged")));
}

TEST_F(RollUpTest, CountTowardTheDiskLimitAndExpireWithTheirSegments) {
  Start();
  const int64_t limit_bytes = BytesIn("history");
  history_->SetLimits({.max_disk_bytes = limit_bytes});
  for (int pass = 0; pass < 3; ++pass) keeper_->CatchUp();
  EXPECT_LE(BytesIn("history") + BytesIn("roll-ups"), limit_bytes);
  EXPECT_GT(BytesIn("history") + BytesIn("roll-ups"), limit_bytes * 0.85);

  history_->SetLimits({.max_disk_bytes = limit_bytes / 5});
  history_->Expire();
  keeper_->CatchUp();
  ASSERT_GE(history_->List().size(), 2);
  EXPECT_EQ(FilesIn("roll-ups").size(), history_->List().size());
}

TEST_F(RollUpTest, CostAFullHistoryOfFormat1NoneOfItsSegments) {
  made_up_.version = 1;
  Start();
  history_->SetLimits({.max_disk_bytes = BytesIn("history")});
  keeper_->CatchUp();
  history_->Expire();
  EXPECT_EQ(history_->List().size(), 20);
  EXPECT_EQ(Table(Read(Plan())).at("hot server")[0], 20 * made_up_.segment_ns / 4);
}

TEST_F(RollUpTest, ThatCannotBeWrittenAreReportedOnceAndCostNothingElse) {
  ASSERT_TRUE(WriteFile(dir_ / "roll-ups", "not a directory").ok());
  made_up_.segments = 1;
  Start();
  keeper_->CatchUp();
  keeper_->CatchUp();
  EXPECT_THAT(reports_, ElementsAre(HasSubstr("history is whole")));
  EXPECT_THAT(Shape(Plan()), ElementsAre(0));
}

}  // namespace
}  // namespace perfd
