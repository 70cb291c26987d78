// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The probes of one capture. docs/capture.md explains the method.

#include "bpf/catch_up.h"
#include "bpf/descriptors.h"
#include "bpf/events.h"
#include "bpf/faults.h"
#include "bpf/homes.h"
#include "bpf/page_search.h"
#include "bpf/part_time.h"
#include "bpf/runtimes/all.h"
#include "bpf/sample.h"
#include "bpf/scope.h"
#include "bpf/spans.h"
#include "bpf/stack.h"
#include "bpf/sweep.h"
#include "bpf/target.h"
#include "bpf/wakeup_log.h"

char LICENSE[] SEC("license") = "GPL";

#define TIMED_ONE_IN 61       // prime, so that it does not lock on to one hook
#define LONGEST_HOOK_NS 3000  // a longer run was interrupted
#define SHORTEST_THROTTLE_NS 100000
// A shorter wait may be for a GIL, whose holder is known only from another look.
#define SHORTEST_STALL_NS 50000000

static __always_inline void start_timing(struct perfd_meter* meter) {
  if (--meter->runs_until_timed > 0) return;
  meter->runs_until_timed = TIMED_ONE_IN;
  meter->hook_runs += TIMED_ONE_IN;
  meter->timing_since_ns = bpf_ktime_get_ns();
}

static __always_inline void stop_timing(struct perfd_meter* meter) {
  __u64 since_ns = meter->timing_since_ns;
  if (!since_ns) return;
  __u64 took_ns = bpf_ktime_get_ns() - since_ns;
  meter->hook_ns += min(took_ns, LONGEST_HOOK_NS) * TIMED_ONE_IN;
  meter->timing_since_ns = 0;
}

// The body of a scheduler hook, whose cost is counted.
#define METERED(statement)                  \
  if (!settings.resume_hooked) return 0;    \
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
  if (!scratch) return 0;

  if (!in_user_mode(interrupted)) {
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
  walk_and_send(interrupted, PERFD_RUNNING, &timer_walkers);
  return 0;
}

static __always_inline void note_switch(bool preempt, struct task_struct* task, __u32 state) {
  struct thread* thread = live_thread(task);
  if (!thread) return;
  if (state & TASK_DEAD) {
    send_closing_ledger(thread, task, PERFD_EXITING | PERFD_GONE);
    return;
  }
  thread->preempted = preempt || state == TASK_RUNNING;
  thread->out_ns = bpf_ktime_get_ns();
}

SEC("tp_btf/sched_switch")
int on_switch(__u64* ctx) { METERED(note_switch(ctx[0], (void*)ctx[1], ctx[3])); }

// Of a waker out of scope only the kernel's return addresses are sent, from which the daemon tells
// an interrupt from a thread.
static __noinline void describe_waker(void* ctx, __u64 wakee, __u64 now) {
  struct scratch* scratch = new_record(PERFD_WAKER, now);
  if (!scratch) return;
  scratch->record.wakee = wakee;
  note_kernel_stack(scratch, bpf_get_stack(ctx, scratch->kernel, sizeof(scratch->kernel), 0));
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* waker = waking_thread(task);
  if (waker) describe_thread(scratch, task, waker, NULL, PERFD_WAKER_STACK_BYTES);
}

static __always_inline void note_waking(void* ctx, struct task_struct* task) {
  struct thread* thread = live_thread(task);
  if (!thread || (was_unwatched(thread) && resumes_since(thread, task))) return;
  __u64 now = bpf_ktime_get_ns();
  thread->woken_ns = now;
  stamp_waker(ctx, thread, task);
  if (!settings.wakers || (!switches_since(thread, task) && on_cpu(task))) return;
  __u64 blocked_ns = now - wait_start(thread, task, now);
  if (outside_spans(task, now - blocked_ns)) return;
  if (will_be_sampled(thread, blocked_ns, now)) {
    describe_waker(ctx, thread->serial, now);
    walk_and_send(ctx, PERFD_WAKER, &waker_walkers);
  }
}

SEC("tp_btf/sched_waking")
int on_waking(__u64* ctx) { METERED(note_waking(ctx, (void*)ctx[0])); }

// The stack is as it was when the wait began, and by now the wait's length is known. False if
// there is no stack to send.
static __noinline bool describe_wait(void* ctx, struct thread* thread,
                                     const struct perfd_drawn_wait* drawn, __u32 flags) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct scratch* scratch = new_record(PERFD_WAIT, thread->resumed_ns);
  if (!scratch) return false;
  struct perfd_stack* record = &scratch->record;
  record->header.flags = flags;
  record->wait = drawn->wait;
  record->blocked_weight_ns = drawn->blocked_weight_ns;
  record->runnable_weight_ns = drawn->runnable_weight_ns;
  if (outside_spans(task, record->wait.start_ns)) {
    send_unsampled(scratch, task, thread);
    return false;
  }
  note_kernel_stack(scratch, bpf_get_stack(ctx, scratch->kernel, sizeof(scratch->kernel), 0));
  describe_thread(scratch, task, thread, NULL, config.max_stack_bytes);
  if (record->blocked_weight_ns) describe_target(scratch, task, NULL);
  return true;
}

// True if a record has been described.
static __always_inline bool end_wait(void* ctx, struct perfd_meter* meter, struct thread* thread,
                                     struct task_struct* task, __u64 now) {
  struct interval interval;
  measure_wait(thread, task, now, &interval);
  log_wait(meter, thread, &interval.wait);
  struct perfd_drawn_wait drawn = {interval.wait};
  __u32 flags = 0;
  if (is_part_time() && !thread->claimed) {
    draw_in_window(thread, &drawn, now);
  } else {
    flags = draw_wait(thread, &drawn);
  }
  bool is_known = has_sent_whole_stack(thread) && drawn.wait.blocked_ns >= SHORTEST_STALL_NS;
  commit(thread, task, now, &interval);
  if (!(drawn.blocked_weight_ns | drawn.runnable_weight_ns)) return false;

  if (drawn.runnable_weight_ns && drawn.wait.runnable_ns >= SHORTEST_THROTTLE_NS &&
      was_throttled(thread, task, now, drawn.wait.runnable_ns)) {
    flags |= PERFD_THROTTLED;
  }
  if (!is_known || outside_spans(task, drawn.wait.start_ns)) {
    return describe_wait(ctx, thread, &drawn, flags);
  }
  send_waited(thread, task, &drawn, flags);
  return false;
}

static __always_inline void note_resume(void* ctx, struct perfd_meter* meter) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = live_thread(task);
  if (!thread && !meter->running_slot) return;
  __u64 now = bpf_ktime_get_ns();
  note_departure(meter, thread, now);
  if (!thread) return;
  if (switches_since(thread, task) > 1 && was_unwatched(thread)) return catch_up(thread, task, now);
  if (end_wait(ctx, meter, thread, task, now)) walk_and_send(ctx, PERFD_WAIT, &wait_walkers);
}

// The daemon loads one of these two: the tracepoint where the kernel has it.
SEC("tp_btf/sched_exit_tp")
int on_resume(__u64* ctx) {
  if (!(bool)ctx[0]) return 0;  // the scheduler kept the same thread
  METERED(note_resume(ctx, meter));
}

SEC("kprobe")
int on_finish_task_switch(void* ctx) { METERED(note_resume(ctx, meter)); }

// Loaded only where a sleeper can stay on its run queue, or where timers follow the threads.
SEC("tp_btf/sched_migrate_task")
int on_migration(__u64* ctx) {
  struct task_struct* task = (void*)ctx[0];
  bool asleep = sleeps_on_run_queue(task);
  struct thread* thread = asleep || config.follows_cpus ? live_thread(task) : NULL;
  if (!thread) return 0;
  if (asleep && !thread->moved_asleep_ns) thread->moved_asleep_ns = bpf_ktime_get_ns();
  note_home(ctx[1]);
  return 0;
}

SEC("tp_btf/sched_wakeup_new")
int on_first_wakeup(__u64* ctx) {
  struct task_struct* task = (void*)ctx[0];
  if (live_thread(task)) note_home(task->thread_info.cpu);
  return 0;
}

SEC("tp_btf/task_newtask")
int on_new_task(__u64* ctx) {
  admit_newborn((void*)ctx[0]);
  return 0;
}

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_move(__u64* ctx) {
  struct task_struct* task = (void*)ctx[2];
  review_scope(task);  // its other threads follow at the next sweep
  if (live_thread(task)) note_home(task->thread_info.cpu);
  return 0;
}

// A program can be gone before the daemon could read this from /proc.
static __noinline void send_command(struct task_struct* task, const struct thread* thread) {
  __u64 used = ring_used();
  void* own = this_ring();
  struct bpf_dynptr out;
  if (used > config.ring_bytes / 8 * SAMPLE_EIGHTHS || !own ||
      !reserve(own, sizeof(struct perfd_command), &out)) {
    return count_lost_record();
  }
  struct perfd_command* command = bpf_dynptr_data(&out, 0, sizeof(*command));
  if (!command) return bpf_ringbuf_discard_dynptr(&out, BPF_RB_NO_WAKEUP);
  command->header = (struct perfd_header){.type = PERFD_COMMAND, .time_ns = bpf_ktime_get_ns()};
  fill_header(&command->header, task, thread);
  command->uid = bpf_get_current_uid_gid();
  __u64 start = task->mm->arg_start;
  __u64 bytes = task->mm->arg_end - start;
  command->bytes = bytes;
  barrier_var(bytes);
  if (bytes > PERFD_COMMAND_BYTES) bytes = PERFD_COMMAND_BYTES;
  if (bpf_probe_read_user(command->text, bytes, (void*)start)) command->bytes = 0;
  bpf_ringbuf_submit_dynptr(&out, wakeup_flag(used, sizeof(*command)));
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64* ctx) {
  struct task_struct* task = (void*)ctx[0];
  struct thread* thread = find_thread(task);
  if (!thread) return 0;
  if (!may_be_seen(task)) {
    expel(thread, task);
    return 0;
  }
  if (thread->phase == AWAITING_EXEC) {
    begin(thread, task, false);
  } else {
    identify(thread, task);
  }
  note_home(task->thread_info.cpu);
  if (config.commands) send_command(task, thread);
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
  send_closing_ledger(thread, task, flags);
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
