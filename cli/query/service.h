// Which service a process belongs to, on one machine as in the fleet.
#pragma once

#include <string_view>

#include "proto/model.h"

namespace perfd {

// Its label, or else its systemd service, or else its name.
std::string_view ServiceOf(const Tables& tables, const Process& process);

}  // namespace perfd
