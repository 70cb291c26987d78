// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Each thread's running, runnable and blocked totals.
//
// All the arithmetic happens when a thread resumes. The switch and waking probes only leave time
// stamps. Where they are not attached, the kernel's counters stand in: then time stolen by a
// hypervisor looks like part of the wait that follows it.
#pragma once

#include "bpf/departures.h"
#include "bpf/ring.h"

// What a thread has done since it last resumed.
struct interval {
  __u64 running_ns;
  __u64 lost_ns;
  struct perfd_wait wait;
};

static __always_inline __u64 switches_since(const struct thread* thread, struct task_struct* task) {
  return task->nvcsw - thread->voluntary + task->nivcsw - thread->involuntary;
}

static __always_inline __u64 cpu_since(const struct thread* thread, struct task_struct* task,
                                       __u64 now) {
  __u64 cpu_ns = task->se.sum_exec_runtime - thread->cpu_ns;
  return min(cpu_ns, now - thread->resumed_ns);
}

// The kernel counts a preemption as involuntary whatever the thread's state field says.
static __always_inline bool was_preempted(const struct thread* thread, struct task_struct* task) {
  return thread->out_ns ? thread->preempted : task->nivcsw != thread->involuntary;
}

static __always_inline __u64 wait_start(const struct thread* thread, struct task_struct* task,
                                        __u64 now) {
  __u64 out_ns = thread->out_ns;
  if (out_ns) return min(out_ns, now);
  return departure_of(thread, thread->resumed_ns + cpu_since(thread, task, now));
}

// The kernel's count of the time that the thread has queued for a CPU since it last resumed. Linux
// 6.12 starts that clock when it moves a sleeper that is still on a run queue, and so counts the
// rest of the sleep. Then the true time is unknown.
static __always_inline __u64 queued_since(const struct thread* thread, struct task_struct* task,
                                          __u64 now) {
  __u64 queued_ns = task->sched_info.run_delay - thread->queued_ns;
  __u64 moved_ns = thread->moved_asleep_ns;
  return moved_ns && queued_ns >= (now - min(moved_ns, now)) / 8 * 7 ? 0 : queued_ns;
}

// For a thread that has been off the CPU until `now`, which is not before resumed_ns.
static __always_inline void measure_wait(const struct thread* thread, struct task_struct* task,
                                         __u64 now, struct interval* out) {
  __u64 start_ns = wait_start(thread, task, now);
  out->running_ns = start_ns - thread->resumed_ns;
  out->lost_ns = 0;
  if (switches_since(thread, task) > 1) {  // some resumes went unseen
    __u64 cpu_ns = cpu_since(thread, task, now);
    if (!thread->out_ns) start_ns = now;
    out->running_ns = min(cpu_ns, out->running_ns);
    out->lost_ns = start_ns - thread->resumed_ns - out->running_ns;
  }

  // A wake-up often comes before the switch-out. That wait is wholly runnable.
  __u64 length_ns = now - start_ns;
  // The counters end a sleep a little after the hook does. A window's short waits stand for others
  // that only the counters saw, so they must be divided in the same way.
  __u64 woken_ns = length_ns < settings.part_time.head_ns ? 0 : thread->woken_ns;
  __u64 runnable_ns = was_preempted(thread, task) ? length_ns
                      : woken_ns                  ? now - min(woken_ns, now)
                                                  : queued_since(thread, task, now);
  out->wait.start_ns = start_ns;
  out->wait.runnable_ns = min(runnable_ns, length_ns);
  out->wait.blocked_ns = length_ns - out->wait.runnable_ns;
}

static __always_inline void add_interval(struct perfd_totals* totals, const struct interval* in) {
  totals->running_ns += in->running_ns;
  totals->runnable_ns += in->wait.runnable_ns;
  totals->blocked_ns += in->wait.blocked_ns;
  totals->lost_ns += in->lost_ns;
}

static __always_inline void restart_interval(struct thread* thread, struct task_struct* task,
                                             __u64 now) {
  thread->resumed_ns = now;
  thread->cpu_ns = task->se.sum_exec_runtime;
  thread->queued_ns = task->sched_info.run_delay;
  thread->voluntary = task->nvcsw;
  thread->involuntary = task->nivcsw;
  thread->out_ns = thread->woken_ns = thread->moved_asleep_ns = thread->waker_serial = 0;
  thread->claimed = thread->stack_sent = thread->memory_locked = false;
  thread->swapped_stacks = 0;
  thread->seen_blocked_ns = thread->seen_runnable_ns = 0;
}

// For an interval that has just been started on a thread that is off its CPU.
static __always_inline void note_already_waiting(struct thread* thread) { thread->voluntary--; }

static __always_inline void commit(struct thread* thread, struct task_struct* task, __u64 now,
                                   const struct interval* interval) {
  thread->version++;
  barrier();
  add_interval(&thread->totals, interval);
  restart_interval(thread, task, now);
  barrier();
  thread->version++;
}

static __always_inline void read_counters(struct perfd_counters* out, struct task_struct* task) {
  out->cpu_ns = task->se.sum_exec_runtime;
  out->voluntary_switches = task->nvcsw;
  out->involuntary_switches = task->nivcsw;
  out->minor_faults = task->min_flt;
  out->major_faults = task->maj_flt;
  if (bpf_core_field_exists(task->ioac.read_bytes)) {
    out->read_bytes = task->ioac.read_bytes;
    out->written_bytes = task->ioac.write_bytes;
  }
}

// `ledger` has its flags, time and totals.
static __noinline void send_ledger(struct perfd_ledger* ledger, struct task_struct* task,
                                   const struct thread* thread) {
  ledger->header.type = PERFD_LEDGER;
  fill_header(&ledger->header, task, thread);
  ledger->creator_serial = thread->creator_serial;
  ledger->own_tid = thread->own_tid;
  read_counters(&ledger->counters, task);
  __u64* counters = (__u64*)&ledger->counters;
  const __u64* at_entry = (const __u64*)&thread->at_entry;
  for (int i = 0; i < sizeof(ledger->counters) / sizeof(__u64); i++) counters[i] -= at_entry[i];
  send(ledger, sizeof(*ledger));
}

// Whether a cgroup's CPU quota held the thread back in the `runnable_ns` before now: its groups
// have been throttled since the last look, and one got a new quota during this wait.
static __noinline bool was_throttled(struct thread* thread, struct task_struct* task, __u64 now,
                                     __u64 runnable_ns) {
  struct task_group* group = NULL;
  if (!bpf_core_field_exists(group->cfs_bandwidth.quota)) return false;
  __u64 throttled_ns = 0;
  __u64 latest_refill_ns = 0;
  group = BPF_CORE_READ(task, sched_task_group);
  for (int level = 0; level < 8 && group; level++) {
    __u64 total_ns = BPF_CORE_READ(group, cfs_bandwidth.throttled_time);
    __s64 refill_ns = BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires) -
                      BPF_CORE_READ(group, cfs_bandwidth.period);
    if (total_ns && refill_ns > (__s64)latest_refill_ns) latest_refill_ns = refill_ns;
    throttled_ns += total_ns;
    group = BPF_CORE_READ(group, parent);
  }
  bool grew = throttled_ns != thread->throttled_ns;
  thread->throttled_ns = throttled_ns;
  return grew && latest_refill_ns >= now - runnable_ns;
}
