#pragma once

#include <algorithm>
#include <utility>

#include "cli/query/profile.h"
#include "proto/crowds.h"

namespace perfd {

// The profile's length in equal parts.
class TimeSlices {
 public:
  TimeSlices(const Profile& profile, size_t count)
      : tables_(profile.tables()),
        begin_ns_(profile.begin_ns),
        step_ns_(std::max<int64_t>(profile.end_ns - begin_ns_, 0) / count + 1),
        count_(count),
        crowd_slice_ns_(CrowdSliceNs(profile.has_history())) {}

  size_t size() const { return count_; }
  int64_t OffsetNs(size_t slice) const { return slice * step_ns_; }

  // Shares a sample out among the slices that it crosses. The first and last have no outer edge.
  template <class Add>
  void Spread(const Sample& sample, Add add) const {
    if (!tables_.IsCrowd(sample.thread))
      return SpreadInterval(sample.time_ns, sample.weight_ns, add);
    TotalNs passed_ns = 0;
    int64_t given_ns = 0;
    SpreadInterval(
        sample.time_ns - crowd_slice_ns_ / 2, crowd_slice_ns_, [&](size_t slice, int64_t ns) {
          const auto until_ns =
              static_cast<int64_t>((passed_ns += ns) * sample.weight_ns / crowd_slice_ns_);
          add(slice, until_ns - std::exchange(given_ns, until_ns));
        });
  }

 private:
  template <class Add>
  void SpreadInterval(int64_t time_ns, int64_t length_ns, Add add) const {
    int64_t at_ns = time_ns - begin_ns_;
    const int64_t end_ns = at_ns + length_ns;
    for (size_t slice = std::clamp<int64_t>(at_ns / step_ns_, 0, count_ - 1); at_ns < end_ns;
         ++slice) {
      const int64_t stop_ns = slice + 1 == count_ ? end_ns : std::min(end_ns, OffsetNs(slice + 1));
      add(slice, stop_ns - std::exchange(at_ns, stop_ns));
    }
  }

  const Tables& tables_;
  int64_t begin_ns_;
  int64_t step_ns_;
  size_t count_;
  int64_t crowd_slice_ns_;
};

}  // namespace perfd
