// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Each thread's running, runnable and blocked totals, and the drawing of waits to sample.
//
// All the arithmetic happens when a thread resumes. The switch and waking probes only leave time
// stamps. Where they are not attached, the kernel's counters stand in: then time stolen by a
// hypervisor looks like part of the wait that follows it.
#pragma once

#include "bpf/departures.h"
#include "bpf/state.h"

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
  __u64 woken_ns = thread->woken_ns;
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
}

static __always_inline void commit(struct thread* thread, struct task_struct* task, __u64 now,
                                   const struct interval* interval) {
  thread->version++;
  barrier();
  add_interval(&thread->totals, interval);
  restart_interval(thread, task, now);
  barrier();
  thread->version++;
}

// Accounts for resumes that no probe saw: the kernel dropped them, or the hook is detached.
static __noinline void catch_up(struct thread* thread, struct task_struct* task, __u64 now) {
  struct interval interval = {.running_ns = cpu_since(thread, task, now)};
  __u64 off_ns = now - thread->resumed_ns - interval.running_ns;
  if (settings.resume_hooked) {
    interval.lost_ns = off_ns;
  } else {
    __u64 queued_ns = task->sched_info.run_delay - thread->queued_ns;
    interval.wait.runnable_ns = min(queued_ns, off_ns);
    interval.wait.blocked_ns = off_ns - interval.wait.runnable_ns;
  }
  commit(thread, task, now, &interval);
}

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

// Reports a thread as it exits or leaves the scope.
static __noinline void send_closing_ledger(struct thread* thread, struct task_struct* task,
                                           __u32 flags) {
  __u64 now = bpf_ktime_get_ns();
  if (!settings.resume_hooked || switches_since(thread, task) > 1) catch_up(thread, task, now);
  struct perfd_ledger ledger = {.header = {.flags = flags, .time_ns = now},
                                .totals = thread->totals};
  ledger.totals.running_ns += now - thread->resumed_ns;
  if (flags & PERFD_GONE) thread->phase = ENDED;
  send_ledger(&ledger, task, thread);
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
