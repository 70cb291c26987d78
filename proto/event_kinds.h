// The events that `record --event` takes, under perf's names.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string_view>

#include "base/status.h"

namespace perfd {

struct EventKind {
  std::string_view name;
  std::string_view other_name;
  uint32_t type = 0;  // these two as in perf_event_attr
  uint64_t config = 0;

  bool is_clock() const { return type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_CPU_CLOCK; }
  // It runs on by itself, and interrupts now and then. The others come one by one.
  bool is_counter() const { return type != PERF_TYPE_SOFTWARE || is_clock(); }
  std::string_view unit() const { return is_clock() ? "nanoseconds" : "count"; }
};

inline constexpr std::string_view kCycles = "cycles";
inline constexpr std::string_view kInstructions = "instructions";

absl::StatusOr<const EventKind*> FindEventKind(std::string_view name);

}  // namespace perfd
