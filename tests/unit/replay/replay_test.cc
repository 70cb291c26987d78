// Recorded bytes go through Backlog, Collector, StackBuilder, Namer and Batcher, and what comes out
// is read back as a client would read it.

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <filesystem>
#include <random>

#include <gmock/gmock.h>

#include "base/text.h"
#include "daemon/batch/batcher.h"
#include "daemon/collect/backlog.h"
#include "tests/stacks/fixture.h"
#include "tests/support/stream_oracle.h"
#include "tests/unit/replay/records.h"

namespace perfd::test {
namespace {

using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;

constexpr int64_t kPeriodNs = kMillisecond;
constexpr std::string_view kChain = "main > outer > middle > inlined > inner > [_a-zA-Z]*getppid";

// A made-up kernel, whose functions are 0x10 bytes each.
constexpr const char* kKernelSymbols[] = {"", "bpf_prog_1_switch", "schedule",
                                          "ext4_sync_file [ext4]", "try_to_wake_up"};

class Replay : public testing::Test {
 protected:
  void SetUp() override {
    Shell(directory_, "gcc -O2 -g $F/chain.c -o chain");
    // Another store, so that the one under test has yet to open each file.
    process_ = RecordProcess({directory_ / "chain"}, *NewStore());
    collector_.emplace(CaptureOptions{.pids = {process_.pid}}, "host", background_,
                       [](uint64_t address) { return kKernelSymbols[address / 0x10]; });
    collector_->set_timer_period_ns(kPeriodNs);
    backlog_.emplace(*collector_, Backlog::Limits{});
  }

  static std::unique_ptr<ObjectStore> NewStore() {
    return *ObjectStore::Create({{}, Program("perfd-object")});
  }

  void Exec() {
    for (const ProcessEvent& event : process_.events) collector_->Apply(event);
  }
  StackParts Stack(perfd_record_type type, int64_t time_ms, uint64_t serial = 1) const {
    return StackOf(process_, type, serial, time_ms * kMillisecond);
  }
  StackParts Wait(int64_t start_ms, int64_t blocked_ms) const {
    StackParts wait = Stack(PERFD_WAIT, start_ms + blocked_ms);
    wait.head.header.flags |= PERFD_BLOCKED_EXACT;
    wait.head.wait.start_ns = start_ms * kMillisecond;
    wait.head.blocked_weight_ns = wait.head.wait.blocked_ns = blocked_ms * kMillisecond;
    return wait;
  }
  void Feed(const StackParts& parts) { backlog_->Consume(parts.Bytes()); }
  void FeedLedger(int64_t running_ms, int64_t blocked_ms = 0) {
    backlog_->Consume(LedgerOf(process_, 1, (running_ms + blocked_ms + 1) * kMillisecond,
                               {.running_ns = static_cast<uint64_t>(running_ms * kMillisecond),
                                .blocked_ns = static_cast<uint64_t>(blocked_ms * kMillisecond)}));
  }

  void CatchUp() {
    for (backlog_->CatchUp(INT64_MAX); backlog_->bytes() != 0; backlog_->CatchUp(INT64_MAX)) {
      pollfd job_ended{background_.job_ended_fd(), POLLIN};
      ASSERT_EQ(poll(&job_ended, 1, 60'000), 1) << "the backlog waits for nothing";
      eventfd_t count = 0;
      eventfd_read(job_ended.fd, &count);
    }
  }
  // Gives the batch's bytes.
  std::string EndBatch(bool last = true) {
    CatchUp();
    RawBatch raw = collector_->Take(0);
    const std::map<std::string, int64_t> losses = raw.losses;
    Batch batch = batcher_.Prepare(std::move(raw), {kPeriodNs, kPeriodNs}, last);
    batch.health.losses = losses;
    return batcher_.Encode(std::move(batch))->bytes;
  }
  const Batch& Read(const std::string& bytes) {
    read_ = ReadInPieces(bytes, 4096);
    EXPECT_TRUE(read_.failure.ok() && read_.warnings.empty());
    return read_.batches.at(read_.batches.size() - 1);
  }

  const Tables& tables() const { return read_.builder.tables(); }
  std::string Text(StackId stack) const {
    std::string text;
    for (const FrameId frame : tables().FramesOf(stack)) {
      const std::string& name = tables()[tables()[frame].function];
      text += (text.empty() ? "" : " > ") + (name.empty() ? "?" : name);
    }
    return text;
  }
  Frame FrameNamed(StackId stack, std::string_view name) const {
    for (const FrameId frame : tables().FramesOf(stack)) {
      if (tables()[tables()[frame].function] == name) return tables()[frame];
    }
    ADD_FAILURE() << name << " is not in " << Text(stack);
    return {};
  }
  const Site& OnlySite(const Batch& batch) const {
    EXPECT_EQ(batch.samples.size(), 1U);
    return tables()[batch.samples.at(0).site];
  }
  std::map<Cut, int64_t> WeightByCut(const Batch& batch) const {
    std::map<Cut, int64_t> weights;
    for (const Sample& sample : batch.samples)
      weights[tables()[sample.site].cut] += sample.weight_ns;
    return weights;
  }
  static int64_t WeightOf(const Batch& batch) {
    int64_t weight_ns = 0;
    for (const Sample& sample : batch.samples) weight_ns += sample.weight_ns;
    return weight_ns;
  }

  TempDir directory_;
  RecordedProcess process_;
  std::unique_ptr<ObjectStore> objects_ = NewStore();
  Background background_{*objects_};
  std::optional<Collector> collector_;
  std::optional<Backlog> backlog_;
  Batcher batcher_{background_, Origin{.host = "host"}};
  StreamContents read_;
};

TEST_F(Replay, ATickOfAProcessThatHasGoneIsNamedToTheLine) {
  Exec();
  Feed(Stack(PERFD_RUNNING, 2));
  FeedLedger(1);
  const Batch& batch = Read(EndBatch());
  const Site& site = OnlySite(batch);
  EXPECT_EQ(site.state, State::kRunning);
  EXPECT_EQ(site.cut, Cut::kNone);
  EXPECT_THAT(Text(site.stack), ContainsRegex(kChain));
  EXPECT_EQ(FrameNamed(site.stack, "inner").line, MarkedLine("chain.c", "inner"));
  EXPECT_TRUE(FrameNamed(site.stack, "inlined").inlined);
  EXPECT_EQ(FrameNamed(site.stack, "inlined").offset, FrameNamed(site.stack, "middle").offset);
  const Thread& thread = tables()[batch.samples[0].thread];
  EXPECT_EQ(tables()[thread.name], "thread-1");
  EXPECT_EQ(tables()[tables()[thread.process].executable], directory_ / "chain");
}

TEST_F(Replay, AWaitHasItsCallItsFileItsKernelFramesAndItsWaker) {
  Exec();
  StackParts waker = Stack(PERFD_WAKER, 40, 2);
  waker.head.wakee = 1;
  waker.kernel = {0x18, 0x48};
  Feed(waker);
  StackParts wait = Wait(1, 40);
  wait.head.system_call = SYS_fdatasync;
  wait.head.target = {.kind = PERFD_TARGET_FILE, .mode = S_IFREG};
  wait.text = std::string("shop.db\0data\0", 13);
  wait.kernel = {0x18, 0x28, 0x40};  // the last call ends its function
  Feed(wait);
  FeedLedger(0, 40);

  const Batch& batch = Read(EndBatch());
  const Site& site = OnlySite(batch);
  EXPECT_EQ(batch.samples[0].weight_ns, 40 * kMillisecond);
  EXPECT_TRUE(site.exact);
  EXPECT_EQ(site.reason, Reason::kDisk);
  EXPECT_EQ(tables()[site.detail], "/data/shop.db");
  EXPECT_THAT(Text(site.stack),
              EndsWith("getppid > syscall:fdatasync > ext4_sync_file > schedule"));
  EXPECT_EQ(tables()[tables()[FrameNamed(site.stack, "ext4_sync_file").module].path], "[ext4]");
  EXPECT_EQ(tables()[tables()[site.waker_thread].name], "thread-2");
  EXPECT_THAT(Text(site.waker_stack), EndsWith("getppid > try_to_wake_up"));
}

TEST_F(Replay, AWakerFromBeforeTheWaitIsNotBlamed) {
  Exec();
  StackParts waker = Stack(PERFD_WAKER, 1, 2);
  waker.head.wakee = 1;
  Feed(waker);
  Feed(Wait(2, 9));
  FeedLedger(0, 10);
  const Batch& batch = Read(EndBatch());
  EXPECT_EQ(tables()[batch.samples.at(0).site].waker, WakerKind::kUnknown);
}

TEST_F(Replay, AWakerOutlastsTheBatchThatItCameIn) {
  Exec();
  StackParts waker = Stack(PERFD_WAKER, 5, 2);
  waker.head.wakee = 1;
  Feed(waker);
  const std::string first = EndBatch(false);
  Feed(Wait(1, 9));
  FeedLedger(0, 9);
  const Site& site = OnlySite(Read(first + EndBatch()));
  EXPECT_EQ(tables()[tables()[site.waker_thread].name], "thread-2");
  EXPECT_THAT(Text(site.waker_stack), ContainsRegex(kChain));
}

TEST_F(Replay, ALateTickCoversTheGapBeforeIt) {
  Exec();
  StackParts late = Stack(PERFD_RUNNING, 21);
  late.head.wait.start_ns = kMillisecond;
  Feed(late);
  Feed(Wait(21, 9));
  FeedLedger(20, 9);
  const Batch& batch = Read(EndBatch());
  ASSERT_EQ(batch.samples.size(), 2U);
  EXPECT_EQ(batch.samples[0].weight_ns, 20 * kMillisecond);
  EXPECT_EQ(batch.samples[1].time_ns - batch.samples[0].time_ns, 20 * kMillisecond);
}

TEST_F(Replay, EachKindOfMissingStackKeepsItsWeightAndSaysWhy) {
  Exec();
  StackParts lost = Wait(1, 3);
  lost.head.header.flags |= PERFD_STACK_LOST;
  lost.stack.clear();
  Feed(lost);
  StackParts capped = Wait(4, 5);
  capped.stack.resize(136);
  capped.head.stack.capped = 1;
  Feed(capped);
  StackParts astray = Wait(9, 7);
  astray.head.registers[PERFD_REGISTERS - 1] = 0x1000;
  Feed(astray);
  StackParts locked = Wait(16, 11);
  locked.head.header.flags = PERFD_BLOCKED_EXACT | PERFD_MEMORY_LOCKED;
  Feed(locked);
  FeedLedger(0, 26);
  const Batch& batch = Read(EndBatch());
  EXPECT_EQ(WeightByCut(batch), (std::map<Cut, int64_t>{{Cut::kLost, 3 * kMillisecond},
                                                        {Cut::kTooDeep, 5 * kMillisecond},
                                                        {Cut::kNoMapping, 7 * kMillisecond},
                                                        {Cut::kStalled, 11 * kMillisecond}}));
  EXPECT_THAT(batch.notices, testing::ElementsAre(HasSubstr("process chain")));
}

TEST_F(Replay, AFileThatWasDeletedFirstCostsOnlyItsOwnNames) {
  std::filesystem::remove(directory_ / "chain");
  Exec();
  Feed(Stack(PERFD_RUNNING, 2));
  FeedLedger(1);
  const Site& site = OnlySite(Read(EndBatch()));
  EXPECT_EQ(site.cut, Cut::kNoFile);
  EXPECT_THAT(Text(site.stack), ContainsRegex("^[?> ]+[_a-zA-Z]*getppid$"));
  const Frame& outermost = tables()[tables().FramesOf(site.stack).front()];
  EXPECT_THAT(tables()[tables()[outermost.module].advice], HasSubstr("the file was gone"));
}

TEST_F(Replay, ASecondSegmentIsReadWithoutTheFirst) {
  Exec();
  Feed(Stack(PERFD_RUNNING, 2));
  FeedLedger(1);
  const std::string first = EndBatch(false);
  Feed(Stack(PERFD_RUNNING, 3));
  FeedLedger(2);
  const std::string continued = EndBatch(false);
  EXPECT_LT(continued.size(), first.size() / 2) << "names are sent once a segment";
  EXPECT_THAT(Text(OnlySite(Read(first + continued)).stack), ContainsRegex(kChain));

  batcher_.StartNewSegment();
  Feed(Stack(PERFD_RUNNING, 4));
  FeedLedger(3);
  const Batch& batch = Read(EndBatch());
  EXPECT_THAT(Text(OnlySite(batch).stack), ContainsRegex(kChain));
  EXPECT_EQ(WeightOf(batch), kMillisecond);
}

TEST_F(Replay, AFullBacklogCutsItsOldestStacksAndLosesNoTime) {
  const size_t limit = 3 * Stack(PERFD_RUNNING, 0).Bytes().size();
  backlog_.emplace(*collector_, Backlog::Limits{.bytes = limit});
  Exec();
  for (int i = 0; i < 50; ++i) {
    backlog_->Hold(Stack(PERFD_RUNNING, 2 + i).Bytes());
    EXPECT_LE(backlog_->bytes(), limit);
  }
  FeedLedger(50);
  const Batch& batch = Read(EndBatch());
  EXPECT_EQ(WeightOf(batch), 50 * kMillisecond);
  // The first could not be whole, since its rules had not even been asked for.
  EXPECT_EQ(tables()[batch.samples.front().site].cut, Cut::kStalled);
  EXPECT_EQ(tables()[batch.samples.back().site].cut, Cut::kNone);
  EXPECT_EQ(batch.health.losses.at("stacks (waited too long)") * kPeriodNs,
            WeightByCut(batch)[Cut::kStalled]);
  EXPECT_THAT(batch.notices, testing::ElementsAre(testing::HasSubstr("fell behind")));
}

// Registers, stack and names are the target's to choose.
TEST_F(Replay, ScrambledStacksStillAddUpToTheLedger) {
  Exec();
  std::mt19937_64 random(7);
  constexpr int kTicks = 300;
  for (int i = 0; i < kTicks; ++i) {
    StackParts tick = Stack(PERFD_RUNNING, 2 + i);
    for (int damage = 0; damage < 20; ++damage) {
      tick.stack[random() % 600] = static_cast<std::byte>(random());
    }
    tick.head.registers[random() % PERFD_REGISTERS] += random() % 64;
    tick.stack.resize(random() % tick.stack.size());
    for (char& c : tick.head.header.thread_name) c = static_cast<char>(random());
    Feed(tick);
  }
  FeedLedger(kTicks);
  const Batch& batch = Read(EndBatch());
  EXPECT_EQ(batch.samples.size(), size_t{kTicks});
  EXPECT_EQ(WeightOf(batch), kTicks * kMillisecond);
  EXPECT_GT(WeightByCut(batch).size(), 2U);
}

}  // namespace
}  // namespace perfd::test
