// Follows the sampled pages of every process in a capture. It must see each record as it leaves the
// ring, before any wait for files, so that a look at the page tables is of the same time. Not
// thread-safe.
#pragma once

#include <atomic>
#include <cstddef>
#include <span>

#include <absl/container/node_hash_map.h>

#include "daemon/capture/options.h"
#include "daemon/memory/followed_pages.h"

namespace perfd {

class PageTracker {
 public:
  PageTracker(const CaptureOptions& options, PageFinder find, int64_t begin_ns);
  PageTracker(const PageTracker&) = delete;
  PageTracker& operator=(const PageTracker&) = delete;

  // From now on, faults are sampled. They were not for the `scale - 1` parts of `cycle_ns` before.
  void StartSampling(int64_t scale, int64_t cycle_ns, int64_t now_ns);
  void StopSampling();

  // True if the record is of no use to anything else.
  bool Observe(std::span<const std::byte> record);
  // Looks at processes that have given memory back, as often as is cheap.
  void LookAtShrunk();
  // Call it after a sweep, and once all its records are observed.
  PageChanges Take(int64_t sweep_ns);
  // How far the processes' peaks have risen since the last call. Any thread may call it.
  int64_t TakeRisenBytes() { return risen_bytes_.exchange(0); }

 private:
  struct Space {
    Space(const FaultSampling& sampling, std::vector<PageChange>& changes)
        : pages(sampling, changes) {}

    FollowedPages pages;
    uint64_t process_start_ns = 0;
    uint64_t start_stack = 0;
    int64_t seen_ns = 0;
  };

  void OnFault(const perfd_stack& record);
  void OnHeader(const perfd_header& header);

  const PageFinder find_;
  const int64_t begin_ns_;
  const int64_t time_per_look_;
  FaultSampling sampling_;
  PageChanges changes_;
  absl::node_hash_map<uint32_t, Space> spaces_;  // by pid
  std::atomic<int64_t> risen_bytes_ = 0;
  int64_t next_look_ns_ = 0;
  int64_t last_sweep_ns_ = 0;
};

}  // namespace perfd
