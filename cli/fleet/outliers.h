// Hosts whose profile departs from that of the others which run the same service.
#pragma once

#include <string>
#include <vector>

#include "cli/fleet/hosts.h"

namespace perfd {

inline constexpr size_t kFewestPeers = 3;

struct Outlier {
  std::string host;
  double distance = 0;  // the share of its time that would have to move to match the peers
  double usual_distance = 0;
  // What it does most in excess, with its share here and on the median host.
  std::string activity;
  double share = 0;
  double usual_share = 0;
};

// The farthest first. None among fewer than kFewestPeers. docs/fleet.md has the rule.
std::vector<Outlier> FindOutliers(const Peers& peers);

}  // namespace perfd
