// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What a futex call's arguments say about the thing that it waits for. The probes and the daemon
// share it.
#pragma once

#include "bpf/records.h"

enum perfd_futex {
  PERFD_FUTEX_PARKED,           // a condition variable, a semaphore, or anything else
  PERFD_FUTEX_MUTEX,            // glibc's, and those modelled on it: 2 means "held, with waiters"
  PERFD_FUTEX_OTHER_LOCK,       // glibc's reader-writer lock and timed mutex, and Rust's mutex
  PERFD_FUTEX_INHERITING_LOCK,  // the kernel's own, whose word holds its owner's tid
  PERFD_FUTEX_JOIN,             // the word holds the tid of the thread that is to end
};

// Of <linux/futex.h>, which the probes cannot include.
enum {
  PERFD_FUTEX_WAIT = 0,
  PERFD_FUTEX_LOCK_PI = 6,
  PERFD_FUTEX_WAIT_BITSET = 9,
  PERFD_FUTEX_LOCK_PI2 = 13,
  PERFD_FUTEX_PRIVATE = 128,
  PERFD_FUTEX_TID_MASK = 0x3fffffff,
};

static inline enum perfd_futex perfd_futex_of(const __u64* registers) {
  const __u32 operation = registers[PERFD_SECOND_ARGUMENT] % PERFD_FUTEX_PRIVATE;
  const __u32 expected = registers[PERFD_THIRD_ARGUMENT];
  if (operation == PERFD_FUTEX_LOCK_PI || operation == PERFD_FUTEX_LOCK_PI2) {
    return PERFD_FUTEX_INHERITING_LOCK;
  }
  if (operation == PERFD_FUTEX_WAIT && expected == 2) return PERFD_FUTEX_MUTEX;
  if (operation != PERFD_FUTEX_WAIT_BITSET || expected < 2) return PERFD_FUTEX_PARKED;
  if (expected <= 3) return PERFD_FUTEX_OTHER_LOCK;
  // The kernel wakes a joiner through a shared futex.
  return (registers[PERFD_SECOND_ARGUMENT] & PERFD_FUTEX_PRIVATE) != 0 ? PERFD_FUTEX_PARKED
                                                                       : PERFD_FUTEX_JOIN;
}
