// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The weights of waits while the scheduler's hooks work only in short windows. A wait's head, its
// first millisecond or so, is sampled by the windows. The rest of it is sampled by looks: sweeps,
// at random instants, that send no ledgers. docs/capture.md explains the method.
#pragma once

#include "bpf/draw.h"

// Denser samples in a window would slow the thread there, and say little more.
#define DENSEST_IN_WINDOW_NS 250000
#define LOOKS_A_PERIOD 4  // at most

static __always_inline bool is_part_time(void) { return settings.part_time.head_ns; }

// A wait is counted exactly once a sweep has found that it has lasted this long.
static __always_inline __u64 claim_age_ns(void) {
  return is_part_time() ? settings.part_time.claim_ns : settings.wait_period_ns;
}

static __always_inline __u64 scaled(__u64 length_ns) {
  return length_ns * settings.part_time.scale / PERFD_SCALE_UNIT;
}

static __always_inline __u64 window_period_ns(void) {
  __u64 period_ns = settings.wait_period_ns * PERFD_SCALE_UNIT / settings.part_time.density;
  __u64 densest_ns = scaled(DENSEST_IN_WINDOW_NS);
  return max(period_ns, densest_ns);
}

static __always_inline __u64 head_of(__u64 length_ns, __u64 now) {
  __u64 head_ns = now < settings.part_time.window_end_ns ? settings.part_time.head_ns : 0;
  return min(length_ns, head_ns);
}

// A wait in a window stands for many outside it, which no hook has lengthened.
static __always_inline __u64 undelayed(__u64 length_ns) {
  __u64 delay_ns = settings.part_time.delay_ns;
  return length_ns - min(length_ns, delay_ns);
}

// For a wait that no sweep has claimed, and that ends in a window.
static __always_inline void draw_in_window(struct thread* thread, struct perfd_drawn_wait* drawn,
                                           __u64 now) {
  __u64 blocked_ns = head_of(undelayed(drawn->wait.blocked_ns), now);
  __u64 length_ns = undelayed(drawn->wait.blocked_ns + drawn->wait.runnable_ns);
  __u64 runnable_ns = head_of(length_ns, now) - blocked_ns;
  __u64 period_ns = window_period_ns();
  drawn->blocked_weight_ns =
      thread->seen_blocked_ns + draw_any(&thread->blocked, scaled(blocked_ns), period_ns);
  drawn->runnable_weight_ns =
      thread->seen_runnable_ns + draw_any(&thread->runnable, scaled(runnable_ns), period_ns);
}

// Whether a wait that is woken now will be sampled when it ends.
static __always_inline bool will_be_sampled(const struct thread* thread, __u64 blocked_ns,
                                            __u64 now) {
  if (thread->claimed) return true;
  if (!is_part_time()) {
    return would_draw(&thread->blocked, blocked_ns, period_after(thread->totals.blocked_ns));
  }
  return thread->seen_blocked_ns ||
         would_draw(&thread->blocked, scaled(head_of(blocked_ns, now)), window_period_ns());
}

// What it counts for that this look finds the thread waiting. It is 0 now and then, if the budget
// has lengthened the period.
static __always_inline __u64 draw_in_look(struct credit* credit) {
  return draw_any(credit, settings.part_time.look_ns, settings.wait_period_ns / LOOKS_A_PERIOD + 1);
}
