// Questions about the fleet's hosts.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/filter/filters.h"
#include "cli/fleet/clickhouse.h"

namespace perfd {

struct HostReport {
  std::string service;
  std::string host;
  int64_t time_ns = 0;  // the start of the last interval that it has samples in
  std::vector<std::string> labels;
};

// By service, then host.
absl::StatusOr<std::vector<HostReport>> ListHosts(ClickHouse& server, const Filters& filters);

// One service's time on one host, by what it was doing: "running in parse".
struct HostProfile {
  std::map<std::string, double> activity_ns;
  int64_t period_ns = 0;
};
using Peers = std::map<std::string, HostProfile>;  // by host

// By service.
absl::StatusOr<std::map<std::string, Peers>> LoadPeers(ClickHouse& server, const Filters& filters);

}  // namespace perfd
