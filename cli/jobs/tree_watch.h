// Follows a process and its descendants through /proc, which needs no privileges. The kernel's own
// peak is that of the largest process alone, and it keeps no total of run-queue delay.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <future>

namespace perfd {

// Both are lower bounds: they miss whatever came and went between two looks.
struct TreeUsage {
  int64_t peak_rss_bytes = 0;  // summed over the processes alive at one time
  int64_t runnable_ns = 0;
};

// Looks every 10 ms on a thread of its own, or less often if that would cost over 1% of a core.
class TreeWatch {
 public:
  explicit TreeWatch(pid_t root);
  TreeUsage Stop() &&;

 private:
  std::future<TreeUsage> usage_;
  std::promise<void> stop_;  // destroyed first, which also stops the thread
};

}  // namespace perfd
