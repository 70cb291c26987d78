// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The last stage of a hook that takes a stack: a walker adds its script's frames, if it has any,
// and the record is sent.
#pragma once

#include "bpf/stack.h"

#define LONG_WAIT_NS 20000000

// The walkers that are loaded, by runtime. Each hook has its own, of its own program type.
struct walkers {
  __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
  __uint(max_entries, PERFD_RUNTIMES);
  __type(key, __u32);
  __type(value, __u32);
};
struct walkers timer_walkers SEC(".maps");
struct walkers waker_walkers SEC(".maps");
struct walkers wait_walkers SEC(".maps");
struct walkers fault_walkers SEC(".maps");

// The first stack of each program wakes the daemon, to look for an interpreter in it.
static __always_inline void note_program(struct perfd_header* header) {
  __u64 key = mix(0, header->program);
  __u64* sent = sent_slot(key);
  if (!sent || *sent == key) return;
  *sent = key;
  header->flags |= PERFD_URGENT;
}

// The thread has been described. Its runtime, or 0. A native program pays for two look-ups.
static __noinline __u32 find_interpreter(struct scratch* scratch) {
  struct perfd_header* header = &scratch->record.header;
  if (!(header->flags & PERFD_USER_STACK)) return 0;
  __u32 program = header->program;
  const struct perfd_interpreter* interpreter = bpf_map_lookup_elem(&interpreters, &program);
  if (!interpreter) {
    note_program(header);
    return 0;
  }
  // The end of a long wait is often the end of the program.
  if (interpreter->read_soon && config.thorough && scratch->record.wait.blocked_ns > LONG_WAIT_NS) {
    header->flags |= PERFD_URGENT;
  }
  bpf_probe_read_kernel(&scratch->script.interpreter, sizeof(*interpreter), interpreter);
  return scratch->script.interpreter.runtime;
}

// Sends the current task's record, and counts the time since it was begun.
static __always_inline int send_sample(struct scratch* scratch, __u32 type) {
  struct perfd_header* header = &scratch->record.header;
  bool exact = header->flags & (PERFD_BLOCKED_EXACT | PERFD_RUNNABLE_EXACT);
  send_stack(scratch, NULL,
             type == PERFD_WAKER || type == PERFD_FAULT
                 ? WAKER_EIGHTHS
                 : SAMPLE_EIGHTHS + exact * (LONG_WAIT_EIGHTHS - SAMPLE_EIGHTHS));
  struct perfd_meter* meter = this_meter();
  if (!meter) return 0;
  __u64 took_ns = bpf_ktime_get_ns() - header->time_ns;
  if (type == PERFD_RUNNING) {
    meter->timer_ns += took_ns;
  } else if (type == PERFD_FAULT) {
    meter->fault_ns += took_ns;
  } else {
    meter->timing_since_ns = 0;  // this is no ordinary run of the hook
    meter->wait_ns += took_ns;
  }
  return 0;
}

// It does not return if a walker takes over. Only a program's main function may use it.
static __always_inline void walk_and_send(void* ctx, __u32 type, struct walkers* walkers) {
  struct scratch* scratch = scratch_for(type);
  if (!scratch) return;
  __u32 runtime = find_interpreter(scratch);
  if (runtime) bpf_tail_call(ctx, walkers, runtime);
  send_sample(scratch, type);
}
