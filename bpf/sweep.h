// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The sweep visits every thread at the start, at each batch's end and at the end. It reports each
// ledger as of one instant, and copies the stacks of waits that are still going on.
#pragma once

#include "bpf/scope.h"
#include "bpf/script.h"
#include "bpf/stack.h"
#include "bpf/target.h"

#define VISIT_AGAIN 1

// A probe and all that it calls have 512 bytes of stack. Only one sweep runs at a time.
struct perfd_tally sweep_tally = {};

// The thread's totals up to the sweep's instant.
static __noinline void take_stock(struct perfd_tally* tally, struct thread* thread,
                                  struct task_struct* task) {
  __u64 now = max(settings.sweep_ns, thread->resumed_ns);
  struct interval interval = {.running_ns = now - thread->resumed_ns};
  if (switches_since(thread, task) || !on_cpu(task)) {
    measure_wait(thread, task, now, &interval);
    // A wake-up that it did not sleep for has left its stamp all the same.
    __u32 state = task->__state;
    if (state != TASK_RUNNING && state != TASK_WAKING && !was_preempted(thread, task)) {
      interval.wait.blocked_ns += interval.wait.runnable_ns;
      interval.wait.runnable_ns = 0;
    }
  }
  tally->header.time_ns = now;
  tally->open_wait = interval.wait;
  tally->totals = thread->totals;
  add_interval(&tally->totals, &interval);
}

static __noinline bool send_waiting(struct thread* thread, struct task_struct* task) {
  struct scratch* scratch = new_record(PERFD_WAITING, bpf_ktime_get_ns());
  if (!scratch || on_cpu(task)) return false;
  note_kernel_stack(scratch, bpf_get_task_stack(task, scratch->kernel, sizeof(scratch->kernel), 0));
  describe_thread(scratch, task, thread, task, config.max_stack_bytes);
  describe_script(scratch, task, task);
  describe_target(scratch, task, task);
  return send_stack(scratch, task, LONG_WAIT_EIGHTHS);
}

// Leaves the open wait to the next batch.
static __always_inline void defer_wait(struct perfd_tally* tally) {
  tally->header.time_ns = tally->open_wait.start_ns;
  tally->totals.blocked_ns -= tally->open_wait.blocked_ns;
  tally->totals.runnable_ns -= tally->open_wait.runnable_ns;
  tally->open_wait = (struct perfd_wait){};
}

static __always_inline int report(struct thread* thread, struct task_struct* task) {
  if (!settings.resume_hooked && (switches_since(thread, task) || on_cpu(task))) {
    catch_up(thread, task, bpf_ktime_get_ns());
  }
  struct perfd_tally* tally = &sweep_tally;
  __builtin_memset(tally, 0, sizeof(*tally));
  __u32 version = *(volatile __u32*)&thread->version;
  if (version % 2) return VISIT_AGAIN;
  barrier();
  take_stock(tally, thread, task);
  barrier();
  if (version != *(volatile __u32*)&thread->version) return VISIT_AGAIN;

  __u64 waited_ns = tally->open_wait.blocked_ns + tally->open_wait.runnable_ns;
  if (waited_ns) {
    // A stack is copied once a wait, and only for one that is sure to be sampled or has no later
    // batch. While seeding, the daemon has yet to say which programs are interpreters.
    bool wanted = thread->claimed || waited_ns >= settings.wait_period_ns || settings.last_sweep;
    if (wanted && !settings.seeding) {
      thread->claimed = true;
      if (!thread->stack_sent) thread->stack_sent = send_waiting(thread, task);
      if (version != *(volatile __u32*)&thread->version) thread->stack_sent = false;
    }
    if (thread->stack_sent) {
      tally->header.flags = PERFD_STACK_SENT;
    } else if (!settings.last_sweep) {
      defer_wait(tally);
    }
  }
  send_tally(tally, task, thread);
  return 0;
}

SEC("iter.s/task")
int sweep(struct bpf_iter__task* ctx) {
  struct task_struct* task = ctx->task;
  if (!task || task->exit_state) return 0;
  if (!namespace_address) learn_namespace();
  if (settings.seeding || config.scope != PERFD_SCOPE_PIDS) review_scope(task);
  struct thread* thread = live_thread(task);
  if (!thread) return 0;
  if (ring_used() > config.ring_bytes / 4) return VISIT_AGAIN;  // when the daemon has caught up
  return report(thread, task);
}
