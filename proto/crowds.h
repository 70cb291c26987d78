#pragma once

#include "base/units.h"

namespace perfd {

// A crowd's sample is the time of all its tasks in a slice of at most this length, and is at the
// middle of that.
constexpr int64_t CrowdSliceNs(bool continuous) {
  return continuous ? kSecond : 100 * kMillisecond;
}

}  // namespace perfd
