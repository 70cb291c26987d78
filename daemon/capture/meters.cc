#include "daemon/capture/meters.h"

namespace perfd {
namespace {

constexpr __u64 perfd_meter::*kCounts[] = {
    &perfd_meter::hook_ns,      &perfd_meter::hook_runs,      &perfd_meter::timer_ns,
    &perfd_meter::wait_ns,      &perfd_meter::faults,         &perfd_meter::fault_ns,
    &perfd_meter::occurrences,  &perfd_meter::dropped_events, &perfd_meter::lost_stacks,
    &perfd_meter::lost_records, &perfd_meter::lost_threads};

}  // namespace

Meters Meters::CopyOf(std::span<const perfd_meter> live) {
  Meters copy{std::vector<perfd_meter>(live.size())};
  for (size_t cpu = 0; cpu < live.size(); ++cpu) {
    for (const auto count : kCounts) {
      copy.by_cpu[cpu].*count = __atomic_load_n(&(live[cpu].*count), __ATOMIC_RELAXED);
    }
  }
  return copy;
}

Meters Meters::Since(const Meters& earlier) const {
  Meters added = *this;
  for (size_t cpu = 0; cpu < earlier.by_cpu.size(); ++cpu) {
    for (const auto count : kCounts) added.by_cpu[cpu].*count -= earlier.by_cpu[cpu].*count;
  }
  return added;
}

perfd_meter Meters::Sum() const {
  perfd_meter sum{};
  for (const perfd_meter& meter : by_cpu) {
    for (const auto count : kCounts) sum.*count += meter.*count;
  }
  return sum;
}

}  // namespace perfd
