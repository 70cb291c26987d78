#include <thread>

#include <gmock/gmock.h>

#include "cli/analysis/aggregate.h"
#include "cli/query/copy.h"
#include "tests/unit/reports/shop.h"

namespace perfd::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// kShop, `copies` times over. It notes what it is asked, and how many batches were wanted.
struct CountingSource {
  explicit CountingSource(int copies) {
    source.read = [this, copies](const ReadRequest& request,
                                 const BatchVisitor& visit) -> absl::StatusOr<Warnings> {
      requests.push_back(request);
      const TextRecording shop(kShop);
      for (int n = 0; n < copies; ++n, ++batches) {
        DecodedBatch decoded{shop.batch, shop.builder.tables(), shop.origin, n == 0};
        PERFD_TRY(visit(decoded));
      }
      return Warnings();
    };
  }

  Source source;
  std::vector<ReadRequest> requests;
  int batches = 0;
};

TEST(Query, HoldsNoSamplesWhereTotalsSuffice) {
  CountingSource shops(200);
  const Profile profile = RunQuery(shops.source, {.max_samples = 10}).value();
  EXPECT_TRUE(profile.samples.empty());
  EXPECT_EQ(profile.totals.size(), 10);
  EXPECT_EQ(Sum(WeighSites(profile)).ns, 200 * kShopNs);
  EXPECT_EQ(shops.requests.size(), 1);
}

TEST(Query, HoldsNothingOfWhatItRejects) {
  CountingSource shops(200);
  const Profile profile =
      RunQuery(shops.source, {FiltersOf("--thread janitor"), EverySample(), false, 300}).value();
  EXPECT_EQ(profile.samples.size(), 200);
  EXPECT_EQ(profile.tables().threads.size(), 2);
  EXPECT_THAT(profile.tables().strings, testing::Not(testing::Contains("parse")));
}

TEST(Query, RefusesTooManyInstantsAsSoonAsItKnows) {
  CountingSource shops(200);
  const absl::Status status =
      RunQuery(shops.source, {.needs = EverySample(), .max_samples = 2000}).status();
  EXPECT_THAT(Message(status), HasSubstr("more than 2,000 are selected; narrow them with --since"));
  EXPECT_LT(shops.batches, 5);
}

TEST(Query, GivesUpOnWakersAloneWhenThereAreTooManyInstants) {
  CountingSource shops(200);
  const Profile profile =
      RunQuery(shops.source, {.needs = {.instants = Instants::kOfWakers}, .max_samples = 2000})
          .value();
  EXPECT_EQ(Sum(WeighSites(profile)).ns, 200 * kShopNs);
  EXPECT_THAT(profile.notices, ElementsAre(HasSubstr("what wakers did")));
}

TEST(Query, KeepsWhatAWakerDidThoughItIsFilteredOut) {
  const Profile profile = ProfileOf(kShop, "--thread reader", {.instants = Instants::kOfWakers});
  std::map<int32_t, int64_t> by_tid;
  for (const Sample& sample : profile.waker_samples) {
    by_tid[profile.tables()[sample.thread].tid] += sample.weight_ns;
  }
  EXPECT_EQ(by_tid, (std::map<int32_t, int64_t>{{42, kSecond}, {43, kSecond}}));
  EXPECT_EQ(Sum(WeighSites(profile)).ns, kSecond);
}

TEST(Query, TellsTheSourceOfWholeNamesAndNotOfPatterns) {
  CountingSource exact(1);
  ASSERT_TRUE(RunQuery(exact.source, {FiltersOf("--process shop --pid 41")}).ok());
  ASSERT_EQ(exact.requests.size(), 1);
  EXPECT_THAT(exact.requests[0].names, ElementsAre("shop"));
  EXPECT_THAT(exact.requests[0].pids, ElementsAre(41));

  CountingSource pattern(1);
  const Profile profile = RunQuery(pattern.source, {FiltersOf("--process ^sh")}).value();
  EXPECT_EQ(Sum(WeighSites(profile)).ns, kShopNs);
  EXPECT_TRUE(pattern.requests.back().names.empty());
}

TEST(Query, ItsResultIsReadByManyThreadsAtOnce) {
  const Profile profile = ProfileOf(kShop);
  std::vector<std::jthread> readers;
  readers.reserve(4);
  while (readers.size() < 4) {
    readers.emplace_back([&] { EXPECT_EQ(Sum(WeighSites(profile)).ns, kShopNs); });
  }
}

TEST(Copy, WritesEachBatchAsItPasses) {
  CountingSource shops(50);
  std::string bytes;
  std::vector<int> batches_read;
  const auto sink = [&](std::string_view more) {
    bytes += more;
    batches_read.push_back(shops.batches);
    return absl::OkStatus();
  };
  ASSERT_TRUE(CopySelection(shops.source, FiltersOf("--reason disk"), sink).ok());
  EXPECT_EQ(batches_read.at(0), 0);
  const Profile copy = RunQuery(RecordedSource(bytes), {}).value();
  EXPECT_EQ(Sum(WeighSites(copy)).ns, 50 * 600 * kMillisecond);
}

using PipeTest = ShopTest;

TEST_F(PipeTest, IsReadTwiceWhereAFilterNeedsIt) {
  const std::string command =
      R"(cat perfd.data | "$0" export - --format folded --no-idle --process ^sh --since +1ms)";
  const Outcome outcome =
      RunProgram({"sh", "-c", command, BuildPath("bin/perfd-ctl")}, dir_.path());
  EXPECT_THAT(outcome.out, HasSubstr("commit")) << outcome.err;
  EXPECT_THAT(outcome.out, testing::Not(HasSubstr("tidy")));
}

}  // namespace
}  // namespace perfd::test
