// Follows a wait to its cause: what its waker was doing meanwhile, and then that thread's waker.
#pragma once

#include <optional>
#include <vector>

#include "cli/analysis/activity.h"
#include "cli/analysis/schedule.h"

namespace perfd {

struct ChainLink {
  Activity activity;  // its sites' weights are in proportion, but are not times
  double share = 0;   // of the wait at the chain's start
  size_t depth = 0;   // 0 for the first waker's; a link follows the one that it explains
};

class WaitChains {
 public:
  explicit WaitChains(const Breakdown& breakdown) : breakdown_(breakdown) {}

  // Empty unless a thread in the recording ended the waits.
  std::vector<ChainLink> Follow(const Activity& waits);

 private:
  // A thread's state at one instant.
  struct Instant {
    int64_t time_ns = 0;
    SiteId site{};
  };

  void IndexSamples();
  std::vector<Instant> DrawInstants(const Activity& waits) const;
  const Sample* CauseOf(const Instant& wait);
  void Extend(const std::vector<Instant>& waits, double share, size_t depth,
              std::vector<ChainLink>& chain);

  const Breakdown& breakdown_;
  std::optional<Schedule> schedule_;
  std::vector<const Sample*> woken_;  // samples that a thread ended, by site
};

}  // namespace perfd
