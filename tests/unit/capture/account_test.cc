// Sharing a ledger out among samples.

#include <random>

#include <gmock/gmock.h>

#include "daemon/batch/account.h"

namespace perfd {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

constexpr Sampling kSampling{.timer_period_ns = 100, .wait_period_ns = 100};

class AccountTest : public testing::Test {
 protected:
  SiteId At(std::string_view function, State state, bool exact = false) {
    const StackId stack = builder_.Add(Stack{{}, builder_.Add(Frame{builder_.Add(function)})});
    return builder_.Add(Site{.stack = stack, .state = state, .exact = exact});
  }
  void See(SiteId site, int64_t time_ns, int64_t weight_ns) {
    account_.Add(Sample{time_ns, weight_ns, thread_, site});
  }
  Batch Settle(RawLedger ledger, bool closing = false) {
    ledger.thread = thread_;
    account_.Add(ledger);
    Batch batch;
    account_.Settle(kSampling, closing, builder_, batch);
    return batch;
  }
  const Site& SiteOf(const Sample& sample) const { return builder_.tables()[sample.site]; }

  TableBuilder builder_;
  ThreadId thread_ = builder_.Add(Thread{.tid = 7});
  Account account_;
};

TEST_F(AccountTest, EstimatesShareTheLedgersTotal) {
  const SiteId a = At("a", State::kRunning);
  const SiteId b = At("b", State::kRunning);
  See(a, 10, 100);
  See(b, 110, 300);
  EXPECT_THAT(Settle({.time_ns = 500, .totals = {.running_ns = 500}}).samples,
              ElementsAre(Sample{10, 125, thread_, a}, Sample{110, 375, thread_, b}));
}

TEST_F(AccountTest, AnExactWaitKeepsItsLength) {
  const SiteId stall = At("stall", State::kBlocked, true);
  const SiteId nap = At("nap", State::kBlocked);
  See(stall, 0, 1000);
  See(nap, 1100, 100);
  EXPECT_THAT(Settle({.time_ns = 1200, .totals = {.blocked_ns = 1130}}).samples,
              ElementsAre(Sample{0, 1000, thread_, stall}, Sample{1100, 130, thread_, nap}));
}

TEST_F(AccountTest, TimeWithNoSampleCarriesOverAndEndsUnsampled) {
  EXPECT_THAT(Settle({.time_ns = 50, .totals = {.running_ns = 50}}).samples, IsEmpty());
  const Batch last = Settle({.time_ns = 80, .totals = {.running_ns = 80}}, true);
  ASSERT_THAT(last.samples, ElementsAre(FieldsAre(0, 80, thread_, testing::_)));
  EXPECT_EQ(SiteOf(last.samples[0]).cut, Cut::kUnsampled);
}

TEST_F(AccountTest, ASampleIsNotStretchedOverTimeWhenNothingSampled) {
  See(At("a", State::kRunning), 10, 100);
  const Batch batch = Settle({.time_ns = 100'000, .totals = {.running_ns = 100'000}});
  ASSERT_EQ(batch.samples.size(), 2U);
  EXPECT_EQ(SiteOf(batch.samples[1]).cut, Cut::kUnsampled);
  EXPECT_GT(batch.samples[1].weight_ns, 98'000);
}

TEST_F(AccountTest, AWaitAcrossBatchesIsCountedOnce) {
  const SiteId wait = At("wait", State::kBlocked, true);
  const Batch first = Settle({.time_ns = 1000,
                              .totals = {.blocked_ns = 1000},
                              .open_wait = {0, 1000},
                              .open_site = wait,
                              .open_site_sent = true});
  ASSERT_THAT(first.samples, ElementsAre(FieldsAre(0, 1000, thread_, testing::_)));
  EXPECT_TRUE(SiteOf(first.samples[0]).unfinished);
  EXPECT_THAT(Settle({.time_ns = 2000,
                      .totals = {.blocked_ns = 2000},
                      .open_wait = {0, 2000},
                      .open_site_sent = true})
                  .samples,
              ElementsAre(Sample{1000, 1000, thread_, first.samples[0].site}));
  See(wait, 0, 2500);
  EXPECT_THAT(Settle({.time_ns = 2500, .totals = {.blocked_ns = 2500}}).samples,
              ElementsAre(Sample{2000, 500, thread_, wait}));
}

TEST_F(AccountTest, UnseenResumesAreLostTime) {
  const Batch batch = Settle({.time_ns = 30, .totals = {.lost_ns = 30}});
  ASSERT_EQ(batch.samples.size(), 1U);
  EXPECT_EQ(SiteOf(batch.samples[0]).state, State::kLost);
  EXPECT_EQ(batch.ledgers.at(0).lost_ns, 30);
}

TEST_F(AccountTest, AThreadWhoseLastTallyWasLostKeepsItsSamples) {
  const SiteId a = At("a", State::kRunning);
  See(a, 10, 100);
  Batch batch;
  EXPECT_FALSE(account_.Settle(kSampling, false, builder_, batch));
  EXPECT_TRUE(account_.Settle(kSampling, false, builder_, batch));
  EXPECT_THAT(batch.samples, ElementsAre(Sample{10, 100, thread_, a}));
}

TEST_F(AccountTest, WeightsAlwaysSumToElapsedTime) {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    account_ = {};
    perfd_totals totals{};
    int64_t now_ns = 0;
    int64_t weights_ns = 0;
    int64_t ledgers_ns = 0;
    for (int batches_left = 5; batches_left-- > 0;) {
      for (int step = 0; step < 10; ++step) {
        const auto state = static_cast<State>(random() % 3);
        const int64_t length_ns = 1 + random() % 300;
        if (random() % 3 != 0)
          See(At("f", state, length_ns > 100), now_ns, std::max<int64_t>(length_ns, 100));
        *std::array{&totals.running_ns, &totals.runnable_ns, &totals.blocked_ns}[Index(state)] +=
            length_ns;
        now_ns += length_ns;
      }
      // The sweep may take for blocked what the resume later shows to have been runnable.
      perfd_totals guessed = totals;
      if (batches_left > 0) guessed.blocked_ns += std::exchange(guessed.runnable_ns, 0);
      const Batch batch = Settle({.time_ns = now_ns, .totals = guessed}, batches_left == 0);
      for (const Sample& sample : batch.samples) weights_ns += sample.weight_ns;
      for (const Ledger& ledger : batch.ledgers) ledgers_ns += ledger.elapsed_ns();
    }
    ASSERT_EQ(weights_ns, now_ns) << "seed " << seed;
    ASSERT_EQ(ledgers_ns, now_ns) << "seed " << seed;
  }
}

}  // namespace
}  // namespace perfd
