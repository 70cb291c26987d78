// For which samples a fact serves. The target is this process.

#include "daemon/runtime/facts.h"

#include <unistd.h>

#include <gmock/gmock.h>

#include "base/file.h"
#include "base/units.h"
#include "daemon/process/events.h"
#include "tests/support/paths.h"

namespace perfd {
namespace {

struct Number : Fact {
  uint32_t value = 0;
};

uint32_t number = 0;
uint64_t epoch = 0;

uint64_t AddressOf(const void* variable) { return reinterpret_cast<uint64_t>(variable); }

struct NumberReader : FactReader {
  std::shared_ptr<const Fact> Read(TargetMemory& memory, const Question& question) override {
    ++reads;
    auto fact = std::make_shared<Number>();
    fact->digest = fact->value = memory.At<uint32_t>(question.subject);
    fact->Watch(memory, question.subject);
    fact->lasts_a_generation = true;
    return fact;
  }
  uint64_t Epoch(TargetMemory& memory) override { return memory.At(AddressOf(&epoch)); }
  uint64_t Generation(TargetMemory&) override { return generation; }

  int reads = 0;
  std::atomic<uint64_t> generation = 0;
};

class FactsTest : public testing::Test {
 protected:
  void SetUp() override {
    number = 1;
    epoch = 0;
    Watch(getpid());
  }

  void Watch(int32_t pid) {
    const uint64_t start_stack = ParseStartStack(*ReadFile("/proc/self/stat"));
    facts_.emplace(background_, Facts::Target{pid, start_stack, {"target", "target"}}, reader_);
  }

  // As a record of that time would see it, once it no longer waits. -1 if it is not sure.
  int At(int64_t time_ns, const uint32_t* variable = &number) {
    while (true) {
      facts_->Begin(gettid(), time_ns);
      const Known<Number> known = facts_->Find<Number>({.subject = AddressOf(variable)});
      if (!facts_->readiness().waiting())
        return known.fact != nullptr && known.sure ? known.fact->value : -1;
      facts_->Send();
    }
  }

  const std::unique_ptr<ObjectStore> objects_ =
      *ObjectStore::Create({.helper_program = test::Program("perfd-object")});
  Background background_{*objects_};
  const std::shared_ptr<NumberReader> reader_ = std::make_shared<NumberReader>();
  std::optional<Facts> facts_;
};

TEST_F(FactsTest, OneThatHasNotChangedIsOnlyChecked) {
  EXPECT_EQ(At(MonotonicNs()), 1);
  EXPECT_EQ(At(MonotonicNs()), 1);
  EXPECT_EQ(reader_->reads, 1);
}

TEST_F(FactsTest, NeitherValueServesASampleFromBetweenTwoReadings) {
  EXPECT_EQ(At(MonotonicNs()), 1);
  const int64_t between_ns = MonotonicNs();
  number = 2;
  EXPECT_EQ(At(between_ns), -1);
  EXPECT_EQ(At(MonotonicNs()), 2);
}

TEST_F(FactsTest, WhatIsFirstReadInANewEpochDoesNotServeOlderSamples) {
  static const uint32_t kOther = 7;
  EXPECT_EQ(At(MonotonicNs()), 1);
  const int64_t before_ns = MonotonicNs();
  ++epoch;
  EXPECT_EQ(At(before_ns, &kOther), -1);
  EXPECT_EQ(At(before_ns), 1);
  EXPECT_EQ(At(MonotonicNs(), &kOther), 7);
}

TEST_F(FactsTest, WitnessesAreLookedAtOnlyInANewGeneration) {
  reader_->generation = 1;
  EXPECT_EQ(At(MonotonicNs()), 1);
  number = 2;
  EXPECT_EQ(At(MonotonicNs()), 1);
  reader_->generation = 2;
  EXPECT_EQ(At(MonotonicNs()), -1);
  EXPECT_EQ(At(MonotonicNs()), 2);
}

TEST(TargetMemoryTest, ReadsAreBounded) {
  ProcessMemory memory(getpid());
  const std::string text(1000, 'x');
  EXPECT_EQ(memory.Text(AddressOf(text.data()), 2000), text);
  EXPECT_EQ(memory.Text(AddressOf(text.data()), 100), "");
  EXPECT_EQ(memory.Bytes(AddressOf(text.data()), UINT64_MAX, 100), "");
  EXPECT_EQ(memory.At(8), 0U);

  const void* const cycle = &cycle;
  int steps = 0;
  for (uint64_t at = AddressOf(cycle); at != 0; at = memory.At(at)) ++steps;
  EXPECT_LT(steps, 1'000'000);
  memory.StartTask();
  EXPECT_EQ(memory.At(AddressOf(cycle)), AddressOf(cycle));
}

}  // namespace
}  // namespace perfd
