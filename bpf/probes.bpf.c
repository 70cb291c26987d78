// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The probes of one capture. docs/architecture.md explains the method.

#include "bpf/ledger.h"
#include "bpf/scope.h"
#include "bpf/script.h"
#include "bpf/spans.h"
#include "bpf/stack.h"
#include "bpf/sweep.h"
#include "bpf/target.h"

char LICENSE[] SEC("license") = "GPL";

#define TIMED_ONE_IN 61       // prime, so that it does not lock on to one hook
#define LONGEST_HOOK_NS 3000  // a longer run was interrupted
#define SHORTEST_THROTTLE_NS 100000

static __always_inline void start_timing(struct perfd_meter* meter) {
  if (--meter->runs_until_timed > 0) return;
  meter->runs_until_timed = TIMED_ONE_IN;
  meter->timing_since_ns = bpf_ktime_get_ns();
}

static __always_inline void stop_timing(struct perfd_meter* meter) {
  __u64 since_ns = meter->timing_since_ns;
  if (!since_ns) return;
  __u64 took_ns = bpf_ktime_get_ns() - since_ns;
  meter->hook_ns += min(took_ns, LONGEST_HOOK_NS) * TIMED_ONE_IN;
  meter->timing_since_ns = 0;
}

static __always_inline void charge_wait(__u64 since_ns) {
  struct perfd_meter* meter = this_meter();
  if (!meter) return;
  meter->timing_since_ns = 0;
  meter->wait_ns += bpf_ktime_get_ns() - since_ns;
}

// The body of a scheduler hook, whose cost is counted.
#define METERED(statement)                  \
  struct perfd_meter* meter = this_meter(); \
  if (!meter) return 0;                     \
  start_timing(meter);                      \
  statement;                                \
  stop_timing(meter);                       \
  return 0

SEC("perf_event")
int on_timer(struct user_registers* interrupted) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = live_thread(task);
  if (!thread) return 0;
  __u64 now = bpf_ktime_get_ns();
  struct scratch* scratch = new_record(PERFD_RUNNING, now);
  struct perfd_meter* meter = this_meter();
  if (!scratch || !meter) return 0;

  if (!(interrupted->cs & 3)) {
    note_kernel_stack(scratch,
                      bpf_get_stack(interrupted, scratch->kernel, sizeof(scratch->kernel), 0));
  } else if (settings.resume_hooked && switches_since(thread, task)) {
    catch_up(thread, task, now);
  }
  if (settings.resume_hooked && !switches_since(thread, task)) {
    scratch->record.wait.start_ns = max(thread->sampled_ns, thread->resumed_ns);
  }
  thread->sampled_ns = now;
  if (outside_spans(task, now)) return send_unsampled(scratch, task, thread);
  describe_thread(scratch, task, thread, NULL, config.max_stack_bytes);
  describe_script(scratch, task, NULL);
  send_stack(scratch, NULL, SAMPLE_EIGHTHS);
  meter->timer_ns += bpf_ktime_get_ns() - now;
  return 0;
}

static __always_inline void note_switch(bool preempt, struct task_struct* task, __u32 state) {
  struct thread* thread = live_thread(task);
  if (!thread) return;
  if (state & TASK_DEAD) {
    send_closing_tally(thread, task, PERFD_EXITING | PERFD_GONE);
    return;
  }
  thread->preempted = preempt || state == TASK_RUNNING;
  thread->out_ns = bpf_ktime_get_ns();
}

SEC("tp_btf/sched_switch")
int on_switch(__u64* ctx) { METERED(note_switch(ctx[0], (void*)ctx[1], ctx[3])); }

// Of a waker out of scope only the kernel's return addresses are sent, from which the daemon tells
// an interrupt from a thread.
static __noinline void send_waker(void* ctx, __u64 wakee, __u64 now) {
  struct scratch* scratch = new_record(PERFD_WAKER, now);
  if (!scratch) return;
  scratch->record.wakee = wakee;
  note_kernel_stack(scratch, bpf_get_stack(ctx, scratch->kernel, sizeof(scratch->kernel), 0));
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* waker = live_thread(task);
  if (waker) describe_thread(scratch, task, waker, NULL, PERFD_WAKER_STACK_BYTES);
  describe_script(scratch, task, NULL);
  send_stack(scratch, NULL, WAKER_EIGHTHS);
  charge_wait(now);
}

static __always_inline void note_waking(void* ctx, struct task_struct* task) {
  struct thread* thread = live_thread(task);
  if (!thread) return;
  __u64 now = bpf_ktime_get_ns();
  thread->woken_ns = now;
  // A thread that was waiting when the capture began has no stamp.
  if (!settings.wakers || (!thread->out_ns && on_cpu(task))) return;
  __u64 blocked_ns = now - wait_start(thread, task, now);
  if (outside_spans(task, now - blocked_ns)) return;
  if (thread->claimed ||
      would_draw(&thread->blocked, blocked_ns, period_after(thread->totals.blocked_ns))) {
    send_waker(ctx, thread->serial, now);
  }
}

SEC("tp_btf/sched_waking")
int on_waking(__u64* ctx) { METERED(note_waking(ctx, (void*)ctx[0])); }

struct drawn_wait {
  struct perfd_wait wait;
  __u64 blocked_weight_ns;
  __u64 runnable_weight_ns;
  __u32 flags;
};

// The stack is as it was when the wait began, and by now the wait's length is known.
static __noinline void send_wait(void* ctx, struct thread* thread, const struct drawn_wait* drawn) {
  struct task_struct* task = bpf_get_current_task_btf();
  __u64 now = thread->resumed_ns;
  struct scratch* scratch = new_record(PERFD_WAIT, now);
  if (!scratch) return;
  struct perfd_stack* record = &scratch->record;
  record->header.flags = drawn->flags;
  record->wait = drawn->wait;
  record->blocked_weight_ns = drawn->blocked_weight_ns;
  record->runnable_weight_ns = drawn->runnable_weight_ns;
  if (outside_spans(task, record->wait.start_ns)) {
    send_unsampled(scratch, task, thread);
    return;
  }
  if (record->runnable_weight_ns && record->wait.runnable_ns >= SHORTEST_THROTTLE_NS &&
      was_throttled(thread, task, now, record->wait.runnable_ns)) {
    record->header.flags |= PERFD_THROTTLED;
  }
  note_kernel_stack(scratch, bpf_get_stack(ctx, scratch->kernel, sizeof(scratch->kernel), 0));
  describe_thread(scratch, task, thread, NULL, config.max_stack_bytes);
  describe_script(scratch, task, NULL);
  if (record->blocked_weight_ns) describe_target(scratch, task, NULL);
  bool exact = record->header.flags & (PERFD_BLOCKED_EXACT | PERFD_RUNNABLE_EXACT);
  send_stack(scratch, NULL, SAMPLE_EIGHTHS + exact * (LONG_WAIT_EIGHTHS - SAMPLE_EIGHTHS));
  charge_wait(now);
}

static __always_inline void note_resume(void* ctx) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = live_thread(task);
  if (!thread) return;
  __u64 now = bpf_ktime_get_ns();
  struct interval interval;
  measure_wait(thread, task, now, &interval);

  struct drawn_wait drawn = {interval.wait, interval.wait.blocked_ns, interval.wait.runnable_ns};
  __u64 period_ns = period_after(thread->totals.blocked_ns);
  if (thread->claimed || drawn.wait.blocked_ns >= period_ns) {
    drawn.flags |= PERFD_BLOCKED_EXACT;
  } else {
    drawn.blocked_weight_ns = draw(&thread->blocked, drawn.wait.blocked_ns, period_ns);
  }
  period_ns = period_after(thread->totals.runnable_ns);
  if (thread->claimed || drawn.wait.runnable_ns >= period_ns) {
    drawn.flags |= PERFD_RUNNABLE_EXACT;
  } else {
    drawn.runnable_weight_ns = draw(&thread->runnable, drawn.wait.runnable_ns, period_ns);
  }
  commit(thread, task, now, &interval);
  if (drawn.blocked_weight_ns | drawn.runnable_weight_ns) send_wait(ctx, thread, &drawn);
}

// The daemon loads one of these two: the tracepoint where the kernel has it.
SEC("tp_btf/sched_exit_tp")
int on_resume(__u64* ctx) {
  if (!(bool)ctx[0]) return 0;  // the scheduler kept the same thread
  METERED(note_resume(ctx));
}

SEC("kprobe")
int on_finish_task_switch(void* ctx) { METERED(note_resume(ctx)); }

SEC("tp_btf/task_newtask")
int on_new_task(__u64* ctx) {
  admit_newborn((void*)ctx[0]);
  return 0;
}

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_move(__u64* ctx) {
  review_scope((void*)ctx[2]);  // its other threads follow at the next sweep
  return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64* ctx) {
  struct task_struct* task = (void*)ctx[0];
  struct thread* thread = find_thread(task);
  if (!thread) return 0;
  if (thread->phase == AWAITING_EXEC) {
    begin(thread, task, false);
  } else {
    identify(thread, task);
  }
  return 0;
}

// Freeing a large process's memory comes later, so the last switch reports again if it is hooked.
SEC("tp_btf/sched_process_exit")
int on_exit(__u64* ctx) {
  struct task_struct* task = (void*)ctx[0];
  struct thread* thread = live_thread(task);
  if (!thread) return 0;
  __u32 flags = PERFD_EXITING;
  if (!settings.switch_hooked) flags |= PERFD_GONE;
  if (!BPF_CORE_READ(task, signal, live.counter)) flags |= PERFD_PROCESS_GONE;
  send_closing_tally(thread, task, flags);
  return 0;
}

// Names one kernel address, for the daemon to call. That is cheaper than reading all of kallsyms,
// and knows modules that were loaded later.
char kernel_symbol[PERFD_SYMBOL_BYTES] = {};

SEC("raw_tp")
int name_kernel_address(__u64* ctx) {
  static const char format[] = "%ps";
  __u64 address = ctx[0];
  bpf_snprintf(kernel_symbol, sizeof(kernel_symbol), format, &address, sizeof(address));
  return 0;
}
