// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Logs every wait and who ended it, without a stack. Each CPU has its own circle of entries, which
// the daemon reads through a mapping.
#pragma once

#include "bpf/part_time.h"

// The daemon sizes it: config.log_entries for each CPU.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct perfd_wakeup);
} wakeup_log SEC(".maps");

static __always_inline __u8 subject_of(__u64 call) {
  barrier_var(call);
  return call < PERFD_SYSTEM_CALLS ? config.subjects[call] : PERFD_SUBJECT_NONE;
}

// Whether the current task itself is waking `wakee`, and not an interrupt that has borrowed it. A
// sampled wake-up is judged by its kernel stack, which costs too much here. `ctx` is on that stack.
static __always_inline bool acts_for_itself(void* ctx, struct task_struct* current,
                                            struct task_struct* wakee) {
  // Outside a system call it was in its own code, unless it is a kernel thread or being killed.
  if (system_call_of(current) < 0 && !(current->flags & (PF_EXITING | PF_KTHREAD))) {
    return false;
  }
  void* stack = current->stack;
  void* end = stack + KERNEL_STACK_BYTES;
  barrier_var(end);
  if (ctx >= stack && ctx < end) return true;
  // Interrupts have a stack of their own. So has the delivery of a packet over loopback, which
  // happens within the sender's system call.
  __u8 awaited = subject_of(system_call_of(wakee));
  return subject_of(system_call_of(current)) == PERFD_SUBJECT_FD &&
         (awaited == PERFD_SUBJECT_FD || awaited == PERFD_SUBJECT_POLLFD ||
          awaited == PERFD_SUBJECT_MANY_FDS) &&
         !BPF_CORE_READ_BITFIELD(wakee, in_iowait);
}

static __always_inline void stamp_waker(void* ctx, struct thread* woken, struct task_struct* task) {
  if (!config.log_entries) return;
  struct task_struct* current = bpf_get_current_task_btf();
  struct thread* waker = waking_thread(current);
  woken->waker_serial = waker && acts_for_itself(ctx, current, task) ? waker->serial : 0;
}

// Only the resume hook writes, and nothing preempts that.
static __always_inline void log_wait(struct perfd_meter* meter, const struct thread* thread,
                                     const struct perfd_wait* wait) {
  if (!config.log_entries || !settings.wakers || is_part_time()) return;
  __u32 index =
      bpf_get_smp_processor_id() * config.log_entries + (meter->logged & (config.log_entries - 1));
  struct perfd_wakeup* entry = bpf_map_lookup_elem(&wakeup_log, &index);
  if (!entry) return;
  *entry =
      (struct perfd_wakeup){wait->start_ns + wait->blocked_ns, wait->blocked_ns, wait->runnable_ns,
                            thread->serial, wait->blocked_ns ? thread->waker_serial : 0};
  barrier();
  meter->logged++;
}
