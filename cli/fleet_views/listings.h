// What `fleet hosts` and `fleet outliers` print.
#pragma once

#include "cli/fleet/hosts.h"

namespace perfd {

std::string HostsText(const std::vector<HostReport>& reports, int64_t now_ns);
std::string HostsJson(const std::vector<HostReport>& reports);

std::string OutliersText(const std::map<std::string, Peers>& services);
std::string OutliersJson(const std::map<std::string, Peers>& services);

}  // namespace perfd
