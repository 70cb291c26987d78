// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Which waits are sampled, and what each then weighs.
#pragma once

#include "bpf/state.h"

// A thread that has waited little so far gets a shorter period, so that one which lives for a few
// periods still has samples. That costs it about a dozen more.
static __always_inline __u64 period_after(__u64 waited_ns) {
  __u64 period_ns = settings.wait_period_ns;
  if (waited_ns / 4 >= period_ns) return period_ns;
  __u64 young_ns = settings.young_period_ns;
  return max(waited_ns / 4, young_ns);
}

static __always_inline __s64 draw_threshold(void) {
  return 1 + bpf_get_prandom_u32() % CREDIT_PERIOD;
}

static __always_inline bool would_draw(const struct credit* credit, __u64 length_ns,
                                       __u64 period_ns) {
  if (length_ns >= period_ns || !credit->threshold) return true;
  return credit->balance + (__s64)(length_ns * CREDIT_PERIOD / period_ns) >= credit->threshold;
}

// The weight of a wait shorter than the period: usually 0, and on average its length. The balance
// carries over, since resetting it would lose a quarter of the time.
static __always_inline __u64 draw(struct credit* credit, __u64 length_ns, __u64 period_ns) {
  if (!length_ns) return 0;
  if (!credit->threshold) {
    credit->threshold = draw_threshold();
    if (settings.young_period_ns < settings.wait_period_ns) return length_ns;
  }
  __u64 weight_ns = 0;
  credit->balance += length_ns * CREDIT_PERIOD / period_ns;
  for (int i = 0; i < 2 && credit->balance >= credit->threshold; i++) {  // it is below two periods
    weight_ns += period_ns;
    credit->balance -= CREDIT_PERIOD;
    credit->threshold = draw_threshold();
  }
  return weight_ns;
}

// The same for a length that may be a period or more.
static __always_inline __u64 draw_any(struct credit* credit, __u64 length_ns, __u64 period_ns) {
  return length_ns >= period_ns ? length_ns : draw(credit, length_ns, period_ns);
}

// While the hooks see every wait. Gives the flags of the parts that are exact.
static __always_inline __u32 draw_wait(struct thread* thread, struct perfd_drawn_wait* drawn) {
  __u32 flags = 0;
  drawn->blocked_weight_ns = drawn->wait.blocked_ns;
  drawn->runnable_weight_ns = drawn->wait.runnable_ns;
  __u64 period_ns = period_after(thread->totals.blocked_ns);
  if (thread->claimed || drawn->wait.blocked_ns >= period_ns) {
    flags |= PERFD_BLOCKED_EXACT;
  } else {
    drawn->blocked_weight_ns = draw(&thread->blocked, drawn->wait.blocked_ns, period_ns);
  }
  period_ns = period_after(thread->totals.runnable_ns);
  if (thread->claimed || drawn->wait.runnable_ns >= period_ns) {
    flags |= PERFD_RUNNABLE_EXACT;
  } else {
    drawn->runnable_weight_ns = draw(&thread->runnable, drawn->wait.runnable_ns, period_ns);
  }
  return flags;
}
