#include "fold/fold.h"

#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/units.h"
#include "cli/analysis/threads.h"
#include "fold/recording_writer.h"
#include "fold/thinning.h"
#include "tests/unit/reports/shop.h"

namespace perfd::test {
namespace {

void AddTo(Fold& fold, const TextRecording& recording) {
  DecodedBatch decoded{recording.batch, recording.builder.tables(), recording.origin, true};
  fold.Add(decoded);
}

Sums Folded(const std::vector<TextRecording*>& parts, Fold::Options options) {
  Fold fold(std::move(options));
  for (const TextRecording* part : parts) AddTo(fold, *part);
  return std::move(fold).Finish();
}

TextRecording Later(std::string_view text, int64_t delay_ns) {
  TextRecording recording(text);
  for (Sample& sample : recording.batch.samples) sample.time_ns += delay_ns;
  recording.batch.begin_ns += delay_ns;
  recording.batch.end_ns += delay_ns;
  return recording;
}

std::string LeafOf(const Tables& tables, SiteId site) {
  return tables[tables[tables[tables[site].stack].frame].function];
}

template <class KeyOf>
std::map<std::string, TotalNs> TimeBy(const Sums& sums, KeyOf key_of) {
  std::map<std::string, TotalNs> times;
  sums.ForEachTotal([&](const Total& total) { times[key_of(total)] += total.weight_ns; });
  return times;
}

std::string Written(const Sums& sums) {
  std::string bytes;
  RecordingWriter writer([&](std::string_view more) {
    bytes += more;
    return absl::OkStatus();
  });
  EXPECT_TRUE(writer.Add(sums).ok() && writer.Finish().ok());
  return bytes;
}

void AddStream(Fold& fold, const std::string& bytes) {
  StreamReader reader;
  reader.Feed(bytes);
  while (auto batch = reader.Next().value()) fold.Add(*batch);
}

TEST(Fold, JoinsAWaitAcrossBatchesUnderItsLastSite) {
  for (const bool keep_samples : {true, false}) {
    Fold fold({.keep_samples = keep_samples});
    AddTo(fold, Later("a/1/old/1 1s blocked:lock f unfinished", 0));
    AddTo(fold, Later("a/1/old/1 1s blocked:lock f unfinished", kSecond));
    AddTo(fold, Later("a/1/new/1 1s blocked:lock f waker=timer\na/1/new/1 5s blocked:lock f",
                      2 * kSecond));
    const Profile profile{std::move(fold).Finish()};
    const auto by_waker = TimeBy(profile, [&](const Total& total) {
      EXPECT_EQ(total.samples, 1);
      return std::string(Name(profile.tables()[total.site].waker));
    });
    EXPECT_EQ(by_waker.size(), 2);
    EXPECT_EQ(by_waker.at("timer"), 3 * kSecond);
    EXPECT_EQ(profile.samples.size(), keep_samples ? 2 : 0);
    ASSERT_EQ(LedgersByThread(profile).size(), 1);
    EXPECT_EQ(LedgersByThread(profile)[0].blocked_ns, 8 * kSecond);
  }
}

TEST(Fold, KeepsApartWaitsOfOtherHostsStatesOrTimes) {
  for (const auto& [text, delay_ns] : {std::pair{"host=other\na/1/a/1 1s blocked:lock f", kSecond},
                                       {"a/1/a/1 1s runnable f", kSecond},
                                       {"a/1/a/1 1s blocked:lock f", kSecond + 1}}) {
    Fold fold({.keep_samples = true});
    AddTo(fold, Later("a/1/a/1 1s blocked:lock f unfinished", 0));
    AddTo(fold, Later(text, delay_ns));
    EXPECT_EQ(std::move(fold).Finish().samples.size(), 2) << text;
  }
}

TEST(Fold, PutsSamplesInOrder) {
  Fold fold({.keep_samples = true});
  AddTo(fold, Later("a/1/a/1 1s running late", kHour));
  AddTo(fold, Later("a/1/a/1 1s running early", 0));
  const Sums sums = std::move(fold).Finish();
  EXPECT_EQ(LeafOf(sums.tables(), sums.samples.at(0).site), "early");
  EXPECT_EQ(sums.begin_ns, kRecordingStartNs);
}

TEST(Fold, JoinsAWaitAcrossPartialFoldsThatWereStored) {
  Fold whole({});
  for (int part = 0; part < 3; ++part) {
    Fold fold({.partial = true});
    for (int64_t second = 2 * part; second < 2 * part + 2; ++second) {
      AddTo(fold, Later(second < 5 ? "a/1/a/1 1s blocked:lock f exact unfinished"
                                   : "a/1/a/1 1s blocked:lock f exact waker=timer",
                        second * kSecond));
    }
    AddStream(whole, Written(std::move(fold).Finish()));
  }
  const Sums sums = std::move(whole).Finish();
  ASSERT_EQ(sums.totals.size(), 1);
  EXPECT_EQ(sums.totals[0].longest_ns, 6 * kSecond);
  EXPECT_EQ(sums.tables()[sums.totals[0].site].waker, WakerKind::kTimer);
}

TEST(Fold, SumsCenturiesAndStoresThem) {
  constexpr int kBatches = 400;
  Fold fold({});
  for (int n = 0; n < kBatches; ++n) AddTo(fold, TextRecording("a/1/a/1 3650d blocked:lock f"));
  Fold again({});
  AddStream(again, Written(std::move(fold).Finish()));
  const Sums sums = std::move(again).Finish();
  const TotalNs all_ns = TotalNs{kBatches} * 3650 * kDay;
  ASSERT_GT(all_ns, INT64_MAX);
  EXPECT_TRUE(sums.totals.at(0).weight_ns == all_ns);
  EXPECT_TRUE(sums.ledgers.at(0).blocked_ns == all_ns);
}

TEST(Fold, GivesFramesTheNamesThatCameInALaterSegment) {
  TextRecording early("a/1/a/1 1s running main");
  const JitAddress address{7, 0x1000};
  const Frame waiting{.kind = FrameKind::kJit, .awaits_name = early.builder.Add(address)};
  early.batch.samples[0].site =
      early.builder.Add(Site{.stack = early.builder.Add(Stack{{}, early.builder.Add(waiting)})});
  TextRecording late = Later("a/1/a/1 1s running main", kSecond);
  late.batch.late_names = {
      {late.builder.Add(address),
       late.builder.Add(Frame{.function = late.builder.Add("hot"), .kind = FrameKind::kJit})}};

  const auto expect_named = [](const Sums& sums) {
    const auto times =
        TimeBy(sums, [&](const Total& total) { return LeafOf(sums.tables(), total.site); });
    EXPECT_THAT(times, testing::ElementsAre(testing::Key("hot"), testing::Key("main")));
  };
  expect_named(Folded({&early, &late}, {}));
  Fold of_parts({});
  AddStream(of_parts, Written(Folded({&early}, {.partial = true})));
  AddStream(of_parts, Written(Folded({&late}, {.partial = true})));
  expect_named(std::move(of_parts).Finish());
}

// One heavy stack, and thousands of light ones under `left` and `right`.
std::string ManyStacks(int round) {
  std::string text = "a/1/a/1 1ms running heavy x200\nquiet/2/q/2 1ms running rare\n";
  for (int n = 0; n < 600; ++n) {
    text += fmt::format("a/1/a/1 1ms running {};f{}_{}\n", n % 3 == 0 ? "left" : "right", round, n);
  }
  return text + "a/1/a/1 7ms blocked:disk sync exact";
}

TEST(Fold, ThinsRareStacksAndKeepsEachThreadsTimeExact) {
  constexpr int kRounds = 30;
  constexpr size_t kMaxRows = 4000;
  Fold fold({.max_rows = kMaxRows});
  for (int round = 0; round < kRounds; ++round) {
    AddTo(fold, Later(ManyStacks(round), round * kSecond));
    ASSERT_LE(fold.sums().tables().Rows() + fold.sums().totals.size(), 2 * kMaxRows);
  }
  const Sums sums = std::move(fold).Finish();
  const Tables& tables = sums.tables();
  EXPECT_TRUE(sums.quality.thinned);
  const auto by_root = TimeBy(sums, [&](const Total& total) {
    return tables[tables[tables.FramesOf(tables[total.site].stack).front()].function];
  });
  EXPECT_EQ(by_root.at("heavy"), kRounds * 200 * kMillisecond);
  EXPECT_EQ(by_root.at("rare"), kRounds * kMillisecond);
  EXPECT_EQ(by_root.at("sync"), kRounds * 7 * kMillisecond);
  EXPECT_EQ(by_root.at("left") + by_root.at("right"), kRounds * 600 * kMillisecond);
  EXPECT_NEAR(by_root.at("left") / 1e6, kRounds * 200, kRounds * 40);
}

TEST(Thinning, IsRightOnAverageAndItsVarianceCoversItsError) {
  TableBuilder rows;
  const ThreadId thread = rows.Add(Thread{rows.Add(Process{.pid = 1}), 1});
  std::mt19937_64 random(5);
  std::vector<Total> all;
  std::vector<bool> counted(1);
  double truth_ns = 0;
  for (uint32_t line = 1; line <= 2000; ++line) {
    const StackId stack = rows.Add(Stack{{}, rows.Add(Frame{.line = line})});
    const int64_t ns = 1000 + random() % 1000 * (random() % 100);
    all.push_back({thread, rows.Add(Site{.stack = stack, .exact = true}), ns, 1});
    counted.push_back(random() % 5 == 0);
    if (counted.back()) truth_ns += ns;
  }
  constexpr int kTrials = 200;
  double mean_ns = 0;
  int covered = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<Total> totals = all;
    std::ranges::shuffle(totals, random);
    ASSERT_TRUE(ThinTotals(rows.tables(), 300, random, totals));
    ASSERT_LE(totals.size(), 301);
    Total sum;
    for (const Total& total : totals) {
      if (counted[Index(total.site)]) Accumulate(sum, total);
    }
    mean_ns += static_cast<double>(sum.weight_ns) / kTrials;
    covered += std::abs(sum.weight_ns - truth_ns) <= 1.96 * std::sqrt(sum.variance);
  }
  EXPECT_NEAR(mean_ns, truth_ns, 0.03 * truth_ns);
  EXPECT_GE(covered, 0.9 * kTrials);
}

TEST(Fold, SumsShortThreadsByNameAndSaysWhich) {
  Fold fold({.max_rows = 3200, .partial = true});
  for (int second = 0; second < 50; ++second) {
    std::string text = "make/5/make/5 1s blocked:child wait\n";
    for (int pid = 100 + 20 * second; pid < 120 + 20 * second; ++pid) {
      text += fmt::format("cc/{0}/cc/{0} 10ms running parse\n", pid);
    }
    AddTo(fold, Later(text, second * kSecond));
  }
  const auto merged = fold.merged_ids();
  const Sums sums = std::move(fold).Finish();
  const Tables& tables = sums.tables();
  EXPECT_LT(tables.threads.size(), 400);
  EXPECT_FALSE(merged.contains(5));
  const auto times = TimeBy(sums, [&](const Total& total) {
    const Thread& thread = tables[total.thread];
    EXPECT_TRUE(thread.tid == 0 || !merged.contains(thread.tid));
    return tables[thread.name];
  });
  EXPECT_EQ(times.at("make"), 50 * kSecond);
  EXPECT_EQ(times.at("cc"), 10 * kSecond);
  TotalLedger ledgers;
  for (const TotalLedger& ledger : sums.ledgers) Accumulate(ledgers, ledger);
  EXPECT_EQ(ledgers.running_ns, 10 * kSecond);
  EXPECT_GT(sums.quality.merged_threads, 600);
}

TEST(RecordingWriter, WritesWhatFoldsToTheSameSums) {
  TextRecording recording(std::string(kShop) + "a/1/a/1 1us running f x40000 span=op");
  recording.batch.health = {2, 3, 4, Shedding::kNoWakers, {{"ring full", 5}}};
  recording.batch.notices = {"take care"};
  const Sums sums = Folded({&recording}, {.keep_samples = true});
  Fold fold({.keep_samples = true});
  AddStream(fold, Written(sums));
  const Sums copy = std::move(fold).Finish();
  EXPECT_EQ(copy.samples.size(), sums.samples.size());
  const auto by_leaf = [](const Sums& of) {
    return TimeBy(of, [&](const Total& total) { return LeafOf(of.tables(), total.site); });
  };
  EXPECT_TRUE(by_leaf(copy) == by_leaf(sums));
  EXPECT_EQ(copy.ledgers.size(), 4);
  EXPECT_EQ(copy.spans.size(), 1);
  EXPECT_EQ(copy.end_ns, sums.end_ns);
  EXPECT_TRUE(copy.origins == sums.origins);
  EXPECT_EQ(copy.notices, sums.notices);
  EXPECT_EQ(copy.quality.cost_ns, 3);
  EXPECT_EQ(copy.quality.worst_shedding, Shedding::kNoWakers);
  EXPECT_EQ(copy.quality.losses, sums.quality.losses);
}

}  // namespace
}  // namespace perfd::test
