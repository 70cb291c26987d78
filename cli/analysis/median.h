#pragma once

#include <algorithm>
#include <vector>

namespace perfd {

// 0 if there are none.
inline double MedianOf(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace perfd
