// What a capture takes of a machine with hundreds of CPUs, and the order of several rings' records.

#include <linux/bpf.h>

#include <cstring>

#include <gmock/gmock.h>

#include "base/file.h"
#include "daemon/capture/buffer_sizes.h"
#include "daemon/capture/ring.h"
#include "daemon/capture/timer_placement.h"

namespace perfd {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(CpuList, ReadsTheKernelsNotation) {
  EXPECT_THAT(ParseCpuList("0-2,7,510-511\n"), ElementsAre(0, 1, 2, 7, 510, 511));
  EXPECT_THAT(ParseCpuList("\n"), IsEmpty());
  EXPECT_THAT(ParseCpuList("          (null)\n"), IsEmpty());
}

TEST(TimerPlacement, TimersFollowTheScope) {
  TimerPlacement placement({.pids = {1}}, 512, {});
  placement.Allow(ParseCpuList("0-511"));
  EXPECT_THAT(placement.Choose({3, 400}), ElementsAre(3, 400));
  placement.Allow({8, 9});
  EXPECT_THAT(placement.Choose({400}), ElementsAre(8, 9, 400));
}

TEST(TimerPlacement, IsolatedCpusAreSparedUnlessAskedForAndThatIsSaidOnce) {
  TimerPlacement placement({.pids = {1}}, 4, {2, 3});
  placement.Allow({0, 1, 2, 3});
  EXPECT_THAT(placement.Choose({0}), ElementsAre(0, 1));
  EXPECT_FALSE(placement.TakeNotice());
  EXPECT_THAT(placement.Choose({3}), ElementsAre(0, 1));
  EXPECT_THAT(placement.TakeNotice().value_or(""), testing::HasSubstr("isolated CPUs (3)"));
  EXPECT_FALSE(placement.TakeNotice());

  EXPECT_THAT(TimerPlacement({.all = true}, 4, {2}).Choose({}), ElementsAre(0, 1, 3));
  EXPECT_THAT(TimerPlacement({.all = true, .isolated_cpus = true}, 3, {2}).Choose({}),
              ElementsAre(0, 1, 2));
}

TEST(BufferSizes, RingsAreSharedByFewCpusAndBoundedInAll) {
  for (const int cpus : {1, 32, 33, 96, 512}) {
    const BufferSizes sizes = SizeBuffers({.pids = {1}}, cpus, cpus);
    EXPECT_GE(sizes.rings * kCpusPerRing, cpus);
    EXPECT_LE(uint64_t{sizes.rings} * sizes.ring_bytes, 64U << 20);
  }
}

// Laid out as the kernel's are.
class FakeRing {
 public:
  static constexpr size_t kBytes = 4096;

  FakeRing() : fd_(memfd_create("ring", MFD_CLOEXEC)) {
    EXPECT_EQ(ftruncate(fd_.get(), 2 * getpagesize() + 2 * kBytes), 0);
  }

  Ring Open() const { return *Ring::Open(fd_.get(), kBytes, 64); }

  // Each record is its own time. Gives its place.
  uint64_t Add(int64_t time_ns, uint32_t flags = 0) {
    const uint64_t place = std::exchange(end_, end_ + BPF_RINGBUF_HDR_SZ + 2 * sizeof(time_ns));
    Put(2 * getpagesize() + place + BPF_RINGBUF_HDR_SZ, std::array{time_ns, time_ns});
    SetFlags(place, flags);
    Put(getpagesize(), end_);
    return place;
  }
  void SetFlags(uint64_t place, uint32_t flags) {
    Put(2 * getpagesize() + place, static_cast<uint32_t>(2 * sizeof(int64_t) | flags));
  }

 private:
  void Put(uint64_t offset, auto value) {
    EXPECT_EQ(pwrite(fd_.get(), &value, sizeof(value), offset), sizeof(value));
  }

  UniqueFd fd_;
  uint64_t end_ = 0;
};

std::vector<int64_t> ReadUntil(Rings& rings, int64_t now_ns) {
  rings.Mark(now_ns);
  std::vector<int64_t> times;
  for (auto record = rings.Next(); !record.empty(); record = rings.Next()) {
    EXPECT_EQ(record.size(), sizeof(int64_t));
    std::memcpy(&times.emplace_back(), record.data(), sizeof(int64_t));
  }
  return times;
}

TEST(Rings, RecordsComeInOrderAndNonePassesOneThatIsBeingWritten) {
  std::array<FakeRing, 2> fakes;
  std::vector<Ring> opened;
  opened.reserve(fakes.size());
  for (const FakeRing& fake : fakes) opened.push_back(fake.Open());
  Rings rings(std::move(opened));
  for (const int64_t time_ns : {1, 4, 7, 20}) fakes[0].Add(time_ns);
  fakes[1].Add(2);
  fakes[1].Add(3, BPF_RINGBUF_DISCARD_BIT);
  const uint64_t unfinished = fakes[1].Add(5, BPF_RINGBUF_BUSY_BIT);
  fakes[1].Add(6);

  EXPECT_THAT(ReadUntil(rings, 10), ElementsAre(1, 2));
  EXPECT_TRUE(rings.awaits_writer());
  fakes[1].SetFlags(unfinished, 0);
  EXPECT_THAT(ReadUntil(rings, 10), ElementsAre(4, 5, 6, 7));
  EXPECT_FALSE(rings.awaits_writer());
  fakes[1].Add(11);
  EXPECT_THAT(ReadUntil(rings, 30), ElementsAre(11, 20));
}

}  // namespace
}  // namespace perfd
