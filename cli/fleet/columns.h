// What shippers and readers must agree on about the values in the fleet's columns.
#pragma once

#include <string_view>

#include "base/units.h"
#include "proto/model.h"

namespace perfd {

// `time` is the start of an interval of this length.
inline constexpr int64_t kFleetIntervalNs = kMinute;

// The label that `service` stands for in filters.

// Enumerations are stored by name. Only the fleet has names for roles.
inline constexpr std::string_view kFrameRoleNames[] = {"", "system-call", "interpreter", "marker"};
static_assert(std::size(kFrameRoleNames) == Enumeration(FrameRole{}).known);
constexpr std::string_view Name(FrameRole value) { return kFrameRoleNames[Index(value)]; }

}  // namespace perfd
