// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Tells the daemon which CPUs need a timer. A thread's home is the CPU that it is on or was last
// on, and it gets another only when it is born or moved. Each batch's sweep starts a round, and
// marks every home anew. The daemon stops the timer of a CPU that has no mark of this round or the
// last.
#pragma once

#include "bpf/ring.h"

static __always_inline void note_home(__u32 cpu) {
  if (!config.follows_cpus) return;
  struct perfd_meter* meter = meter_of(cpu);
  __u32 round = settings.home_round;
  if (!meter || meter->home_round == round) return;
  bool has_timer = round - meter->home_round < PERFD_HOME_ROUNDS;
  meter->home_round = round;
  if (!has_timer) wake_daemon();
}
