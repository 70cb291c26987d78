// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Brings a ledger up to date from the kernel's counters, over resumes that no probe saw. Either the
// hooks were off, or the kernel dropped their runs: then the time is lost.
#pragma once

#include "bpf/ledger.h"

// From the scheduler's clock to ours. Each sweep measures it, since they drift apart.
__u64 scheduler_clock_offset_ns = 0;
__u64 clocks_compared_ns = 0;  // the sweep that last did

#define LONGEST_OWN_RUN_NS 50000000

static __always_inline __u64 latest_arrival(struct task_struct* task) {
  return task->sched_info.last_arrival + scheduler_clock_offset_ns;
}

// At a sweep's first visit: the daemon has just read its own CPU time, which brought that counter
// up to date.
static __always_inline void compare_clocks(void) {
  if (clocks_compared_ns == settings.sweep_ns) return;
  clocks_compared_ns = settings.sweep_ns;
  struct task_struct* daemon = bpf_get_current_task_btf();
  __u64 run_ns = daemon->se.sum_exec_runtime - daemon->se.prev_sum_exec_runtime;
  if (run_ns > LONGEST_OWN_RUN_NS) run_ns = 0;  // see latest_run_ns
  scheduler_clock_offset_ns = bpf_ktime_get_ns() - daemon->sched_info.last_arrival - run_ns;
}

// Whether the hooks have been off at some time since the ledger was last brought up to date.
static __always_inline bool was_unwatched(const struct thread* thread) {
  return !settings.resume_hooked || thread->resumed_ns < settings.hooked_ns;
}

static __always_inline __u64 resumes_since(const struct thread* thread, struct task_struct* task) {
  __u64 switches = switches_since(thread, task);
  return switches - (switches && !on_cpu(task));
}

// Since the ledger was last brought up to date. Only the fair scheduler notes where a run began, so
// a real-time thread's runs are taken to be alike.
static __always_inline __u64 latest_run_ns(const struct thread* thread, struct task_struct* task) {
  __u64 before_ns = task->se.prev_sum_exec_runtime;
  if (before_ns >= thread->cpu_ns) return task->se.sum_exec_runtime - before_ns;
  return (task->se.sum_exec_runtime - thread->cpu_ns) / (resumes_since(thread, task) + 1);
}

static __noinline void send_waited(const struct thread* thread, struct task_struct* task,
                                   const struct perfd_drawn_wait* drawn, __u32 flags) {
  struct perfd_waited waited = {{PERFD_WAITED, flags, bpf_ktime_get_ns()}, *drawn};
  fill_header(&waited.header, task, thread);
  send(&waited, sizeof(waited));
}

static __always_inline bool is_asleep_now(struct task_struct* task) {
  return !on_cpu(task) && task->__state != TASK_RUNNING;
}

// `is_asleep` says that the thread's latest switch began a wait that goes on, and is not counted.
static __always_inline __u64 sleeps_since(const struct thread* thread, struct task_struct* task,
                                          bool is_asleep) {
  __u64 sleeps = task->nvcsw - thread->voluntary;
  return sleeps - (sleeps && is_asleep);
}

// For the wait in which a sweep last found the thread. If it has resumed only once since, the
// kernel knows when. Otherwise the later sleeps are taken to be of the thread's usual length. A
// preemption is not one: the kernel counts all of it as queued.
static __always_inline void measure_ended_wait(const struct thread* thread,
                                               struct task_struct* task, __u64 now,
                                               struct perfd_wait* wait) {
  __u64 start_ns = thread->out_ns ? thread->out_ns : thread->resumed_ns;
  __u64 seen_ns = max(thread->swept_ns, start_ns);
  __u64 later_waits = resumes_since(thread, task);
  later_waits -= later_waits != 0;
  __u64 cpu_ns = task->se.sum_exec_runtime - thread->cpu_ns;
  __u64 between_ns = later_waits ? cpu_ns - min(latest_run_ns(thread, task), cpu_ns) : 0;
  between_ns += task->sched_info.run_delay - thread->queued_ns;
  __u64 later_sleeps = sleeps_since(thread, task, is_asleep_now(task));
  later_sleeps -= later_sleeps != 0;
  between_ns += min(later_sleeps, later_waits) * thread->usual_wait_ns;
  __u64 arrival_ns = min(latest_arrival(task), now);
  arrival_ns = max(arrival_ns, seen_ns);
  __u64 woken_ns = thread->woken_ns ? max(thread->woken_ns, start_ns)
                                    : arrival_ns - min(between_ns, arrival_ns - seen_ns);
  __u64 end_ns = later_waits ? seen_ns : arrival_ns;
  *wait = (struct perfd_wait){start_ns, woken_ns - start_ns, max(end_ns, woken_ns) - woken_ns};
}

static __noinline void report_ended_wait(struct thread* thread, struct task_struct* task) {
  struct perfd_drawn_wait drawn = {{}, thread->seen_blocked_ns, thread->seen_runnable_ns};
  measure_ended_wait(thread, task, bpf_ktime_get_ns(), &drawn.wait);
  __u32 flags = 0;
  if (thread->claimed) {
    drawn.blocked_weight_ns = drawn.wait.blocked_ns;
    drawn.runnable_weight_ns = drawn.wait.runnable_ns;
    flags = PERFD_BLOCKED_EXACT | PERFD_RUNNABLE_EXACT;
  }
  send_waited(thread, task, &drawn, flags);
}

#define USUAL_WAIT_SPAN_NS 100000000

// A short stretch may hold only a thread's longest waits, so the old mean stands for the rest.
static __always_inline void learn_usual_wait(struct thread* thread, __u64 until_ns, __u64 off_ns,
                                             __u64 waits) {
  __u64 usual_ns = thread->usual_wait_ns;
  __u64 rest_ns = USUAL_WAIT_SPAN_NS - min(until_ns - thread->resumed_ns, USUAL_WAIT_SPAN_NS);
  __u64 earlier_waits = usual_ns ? rest_ns / usual_ns : 0;
  thread->usual_wait_ns = (off_ns + earlier_waits * usual_ns) / (waits + earlier_waits);
}

static __noinline void count_until(struct thread* thread, struct task_struct* task, __u64 until_ns,
                                   bool is_asleep) {
  struct interval interval = {.running_ns = cpu_since(thread, task, until_ns)};
  __u64 off_ns = until_ns - thread->resumed_ns - interval.running_ns;
  if (was_unwatched(thread)) {
    __u64 queued_ns = task->sched_info.run_delay - thread->queued_ns;
    interval.wait.runnable_ns = min(queued_ns, off_ns);
    off_ns -= interval.wait.runnable_ns;
    __u64 waits = sleeps_since(thread, task, is_asleep);
    if (waits && !thread->claimed) learn_usual_wait(thread, until_ns, off_ns, waits);
    // Without a wait, a hypervisor took that time while the thread ran.
    interval.wait.blocked_ns = waits ? off_ns : 0;
    interval.running_ns += waits ? 0 : off_ns;
  } else {
    interval.lost_ns = off_ns;
  }
  commit(thread, task, until_ns, &interval);
}

static __always_inline void end_seen_wait(struct thread* thread, struct task_struct* task) {
  if (thread->stack_sent && was_unwatched(thread) && resumes_since(thread, task)) {
    report_ended_wait(thread, task);
  }
}

// For a thread that is on a CPU.
static __always_inline void catch_up(struct thread* thread, struct task_struct* task, __u64 now) {
  end_seen_wait(thread, task);
  count_until(thread, task, now, false);
}

// The latest instant for which the counters are right: when the thread left its CPU or, if it is on
// one, the scheduler's last tick.
static __always_inline __u64 counted_until(const struct thread* thread, struct task_struct* task) {
  __u64 now = bpf_ktime_get_ns();
  __u64 cpu_ns = cpu_since(thread, task, now);
  __u64 until_ns = latest_arrival(task) + min(latest_run_ns(thread, task), cpu_ns);
  __u64 earliest_ns = thread->resumed_ns + cpu_ns + task->sched_info.run_delay - thread->queued_ns;
  until_ns = max(until_ns, earliest_ns);
  return min(until_ns, now);
}

// For a sweep, while no hook will touch the thread. If it is waiting, the ledger is left as if the
// hooks had seen that wait begin.
static __always_inline void catch_up_from_outside(struct thread* thread, struct task_struct* task) {
  bool waiting = !on_cpu(task);
  bool is_known = thread->out_ns || thread->claimed || !switches_since(thread, task);
  if (waiting && is_known && !resumes_since(thread, task)) return;
  end_seen_wait(thread, task);
  count_until(thread, task, counted_until(thread, task), waiting && is_asleep_now(task));
  if (!waiting) return;
  note_already_waiting(thread);
  thread->preempted = false;
  thread->out_ns = thread->resumed_ns;
}

static __noinline void report_closing(struct thread* thread, struct task_struct* task, __u64 now,
                                      __u32 flags) {
  struct perfd_ledger ledger = {.header = {.flags = flags, .time_ns = now},
                                .totals = thread->totals};
  ledger.totals.running_ns += now - thread->resumed_ns;
  if (flags & PERFD_GONE) thread->phase = ENDED;
  send_ledger(&ledger, task, thread);
}

// Reports a thread as it exits or leaves the scope.
static __always_inline void send_closing_ledger(struct thread* thread, struct task_struct* task,
                                                __u32 flags) {
  __u64 now = bpf_ktime_get_ns();
  if (was_unwatched(thread) || switches_since(thread, task) > 1) catch_up(thread, task, now);
  report_closing(thread, task, now, flags);
}
