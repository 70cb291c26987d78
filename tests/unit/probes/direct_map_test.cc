// The probes' search for the direct map, on made-up memory.

#include <linux/types.h>

#include <cstring>
#include <map>

#include <gtest/gtest.h>

// What bpf/kernel.h gives the probes.
#define PAGE_SIZE 4096
static void bpf_probe_read_kernel(void* to, size_t bytes, const void* from);
template <class Context>
static void bpf_loop(__u32 steps, long (*body)(__u32, Context*), Context* context, int /*flags*/) {
  for (__u32 step = 0; step < steps && body(step, context) == 0; ++step) {
  }
}

#include "bpf/arch/x86_64_paging.h"
#include "bpf/direct_map.h"

namespace {

constexpr __u64 kGigabyte = 1 << 30;
constexpr __u64 kMemoryBytes = 24 * kGigabyte;
constexpr __u64 kFourLevelStart = 0xffff8e5580000000;
constexpr __u64 kFiveLevelStart = 0xff3a1c0040000000;

// Its page tables map the direct map and the landmark. Every other word holds `filler`.
class Machine {
 public:
  Machine(__u64 start, __u64 top_table, __u64 filler)
      : start_(start), top_table_(top_table), filler_(filler) {
    for (__u64 at = 0; at < kMemoryBytes; at += kGigabyte) Map(start + at, at | ENTRY_HUGE, 30);
    const auto address = reinterpret_cast<__u64>(&landmark);
    landmark = address;
    Map(address, kLandmarkPage, 12);
    words_[kLandmarkPage + address % PAGE_SIZE] = address;
  }

  __u64 Search() const {
    current = this;
    const __u64 found = search_for_direct_map(start_ + top_table_);
    current = nullptr;
    return found;
  }
  __u64 Read(__u64 address) const {
    if (address - start_ >= kMemoryBytes) return 0;
    const auto word = words_.find(address - start_);
    return word == words_.end() ? filler_ : word->second;
  }

  static inline const Machine* current = nullptr;

 private:
  static constexpr __u64 kLandmarkPage = 5 * kGigabyte + 0x7000;

  void Map(__u64 address, __u64 page, int page_shift) {
    __u64 table = top_table_;
    for (int shift = start_ == kFiveLevelStart ? 48 : 39; shift >= page_shift; shift -= 9) {
      __u64& entry = words_[table + (address >> shift & 511) * 8];
      if (entry == 0) entry = (shift == page_shift ? page : last_table_ += PAGE_SIZE) | 1;
      table = entry & ENTRY_ADDRESS;
    }
  }

  __u64 start_;
  __u64 top_table_;
  __u64 filler_;
  __u64 last_table_ = 0x4000000;
  std::map<__u64, __u64> words_;  // by physical address
};

TEST(DirectMap, IsFoundAmongWordsThatLookLikeEntries) {
  const __u64 fillers[] = {0, 0xff, 0x81, kGigabyte | 0x81, 5 * kGigabyte | 0x81, 0x1001, ~0ULL};
  for (const __u64 start : {kFourLevelStart, kFiveLevelStart}) {
    for (const __u64 filler : fillers) {
      for (__u64 table = 0x123000; table < kMemoryBytes; table += kGigabyte) {
        ASSERT_EQ(Machine(start, table, filler).Search(), start)
            << std::hex << "filler " << filler << ", table " << table;
      }
    }
  }
}

TEST(DirectMap, IsAbsentIfNoStartLeadsToTheLandmark) {
  EXPECT_EQ(Machine(kFourLevelStart + kGigabyte / 2, 3 * kGigabyte, 0xff).Search(), 0);
}

}  // namespace

static void bpf_probe_read_kernel(void* to, size_t bytes, const void* from) {
  const __u64 word = Machine::current->Read(reinterpret_cast<__u64>(from));
  std::memcpy(to, &word, bytes);
}
