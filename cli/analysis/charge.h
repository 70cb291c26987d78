// Time that is laid at one thread's door: what the path and the limit both consist of.
#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>

#include "cli/analysis/schedule.h"

namespace perfd {

// One thread that was waiting for the next. Link 0 is none.
struct Link {
  uint32_t behind = 0;  // the link that waited for this thread
  ThreadId thread{};
  SiteId site{};  // a running one if it spun
};

struct Charge {
  ThreadId thread{};
  SiteId site{};  // none if no sample fell in such time
  State state{};
  SiteId work{};      // what it ran next, if it was runnable; else the same as `site`
  uint32_t link = 0;  // the nearest thread that waited for it
  TotalNs own_ns = 0;
  TotalNs others_ns = 0;  // that other threads spent waiting for it, in a service
};

// A stretch in which a thread waited for a CPU.
struct CpuWait {
  LaneId lane{};
  const Wait* wait = nullptr;
  int64_t ns = 0;
};

// More than this many are thinned, which moves a share by under a point.
inline constexpr size_t kMostCharges = 20'000;

// Sums like charges, and shares like links.
class Charges {
 public:
  void Add(const Charge& charge) {
    const auto [row, is_new] = rows_.try_emplace(
        {charge.thread, charge.site, charge.state, charge.work, charge.link}, charges_.size());
    if (is_new) {
      charges_.push_back(charge);
      return;
    }
    charges_[row->second].own_ns += charge.own_ns;
    charges_[row->second].others_ns += charge.others_ns;
  }

  uint32_t Add(const Link& link) {
    const auto [row, is_new] =
        link_rows_.try_emplace({link.behind, link.thread, link.site}, links_.size());
    if (is_new) links_.push_back(link);
    return row->second;
  }

  const std::vector<Charge>& all() const { return charges_; }
  const std::vector<Link>& links() const { return links_; }

 private:
  std::vector<Charge> charges_;
  std::vector<Link> links_{1};
  absl::flat_hash_map<std::tuple<ThreadId, SiteId, State, SiteId, uint32_t>, uint32_t> rows_;
  absl::flat_hash_map<std::tuple<uint32_t, ThreadId, SiteId>, uint32_t> link_rows_;
};

}  // namespace perfd
