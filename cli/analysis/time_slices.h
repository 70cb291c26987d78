#pragma once

#include <algorithm>
#include <utility>

#include "cli/query/profile.h"

namespace perfd {

// The profile's length in equal parts.
class TimeSlices {
 public:
  TimeSlices(const Profile& profile, size_t count)
      : tables_(profile.tables()),
        begin_ns_(profile.begin_ns),
        step_ns_(std::max<int64_t>(profile.end_ns - begin_ns_, 0) / count + 1),
        count_(count) {}

  size_t size() const { return count_; }
  int64_t OffsetNs(size_t slice) const { return slice * step_ns_; }

  // Shares a sample out among the slices that it crosses. The first and last have no outer edge.
  template <class Add>
  void Spread(const Sample& sample, Add add) const {
    int64_t at_ns = sample.time_ns - begin_ns_;
    const int64_t end_ns = at_ns + sample.weight_ns;
    for (size_t slice = std::clamp<int64_t>(at_ns / step_ns_, 0, count_ - 1); at_ns < end_ns;
         ++slice) {
      const bool takes_the_rest = slice + 1 == count_ || tables_.IsCrowd(sample.thread);
      const int64_t stop_ns = takes_the_rest ? end_ns : std::min(end_ns, OffsetNs(slice + 1));
      add(slice, stop_ns - std::exchange(at_ns, stop_ns));
    }
  }

 private:
  const Tables& tables_;
  int64_t begin_ns_;
  int64_t step_ns_;
  size_t count_;
};

}  // namespace perfd
