// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// When threads left their CPUs, without a hook on the switch: whatever resumes next notes the time.
//
// The kernel's count of CPU time starts at the wake-up if the CPU was idle. Getting from there to
// the thread can take 30 microseconds in a virtual machine, and no sample can fall in them. Going
// by that count alone, they would be shared out among the code that the thread runs.
#pragma once

#include "bpf/state.h"

#define DEPARTURE_SLOTS 512  // a power of two; slot 0 is no thread's

// The first word of each cache line. Threads share slots, so a time here may be later than the
// thread's own, but not earlier.
__u64 departures_ns[DEPARTURE_SLOTS][8] = {};

static __always_inline __u16 slot_of(const struct thread* thread) {
  __u16 slot = thread->serial % DEPARTURE_SLOTS;
  return slot ? slot : 1;
}

// `thread` has just resumed on the meter's CPU, or is null if something out of scope has.
static __always_inline void note_departure(struct perfd_meter* meter, const struct thread* thread,
                                           __u64 now) {
  __u32 left = meter->running_slot % DEPARTURE_SLOTS;
  if (left) departures_ns[left][0] = now;
  meter->running_slot = thread && !settings.switch_hooked ? slot_of(thread) : 0;
}

// `counted_ns` is when the thread left its CPU, going by the kernel's count.
static __always_inline __u64 departure_of(const struct thread* thread, __u64 counted_ns) {
  __u64 noted_ns = departures_ns[slot_of(thread) % DEPARTURE_SLOTS][0];
  return noted_ns > thread->resumed_ns ? min(noted_ns, counted_ns) : counted_ns;
}
