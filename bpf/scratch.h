// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Where a stack record is put together, and how the target's memory is read.
#pragma once

#include "bpf/other_memory.h"
#include "bpf/ring.h"
#include "bpf/script_walk.h"

#define NAME_BYTES 256

struct scratch {
  struct perfd_stack record;
  __u64 kernel[PERFD_KERNEL_FRAMES];
  char text[PERFD_TEXT_BYTES + NAME_BYTES];  // with room for the name that overflows it
  struct user_registers user;
  __u64 found_address;
  struct script_walk script;
};

// One for each type of record, since one probe can interrupt another. Events use the timer's: the
// kernel runs only one program of a perf event on a CPU at a time.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, PERFD_FAULT + 1);
  __type(key, __u32);
  __type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline struct scratch* scratch_for(__u32 type) {
  return bpf_map_lookup_elem(&scratches, &type);
}

static __always_inline struct scratch* new_record(__u32 type, __u64 now) {
  struct scratch* scratch = scratch_for(type);
  if (!scratch) return NULL;
  __builtin_memset(&scratch->record, 0, sizeof(scratch->record));
  scratch->record.header.type = type;
  scratch->record.header.time_ns = now;
  scratch->record.system_call = -1;
  return scratch;
}

// `other` is the task to read, which only the sweep may pass because it can sleep; or null for
// the current task. What is not resident becomes zeros.
static __always_inline long read_user(void* to, __u32 bytes, __u64 from,
                                      struct task_struct* other) {
  if (other) return bpf_copy_from_user_task(to, bytes, (void*)if_resident(from, bytes), other, 0);
  return bpf_probe_read_user(to, bytes, (void*)from);
}
