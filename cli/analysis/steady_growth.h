// Whether something only grows: a pile of tasks, or the memory that a line holds.
#pragma once

#include <array>
#include <cstddef>

namespace perfd {

// Its level in equal slices of time. The first and last are not judged, since a program starts and
// stops in those.
inline constexpr size_t kGrowthSlices = 8;
using SlicedLevels = std::array<double, kGrowthSlices>;

// The mean rise from one slice to the next, or 0 unless each is at least a fifth of that.
inline double SteadyStep(const SlicedLevels& levels) {
  constexpr double kLeastStepOfMean = 0.2;
  const double step = (levels[kGrowthSlices - 2] - levels[1]) / (kGrowthSlices - 3);
  for (size_t slice = 2; slice < kGrowthSlices - 1; ++slice) {
    if (step <= 0 || levels[slice] - levels[slice - 1] < kLeastStepOfMean * step) return 0;
  }
  return step;
}

}  // namespace perfd
