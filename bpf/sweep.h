// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The sweep visits every thread at the start, at each batch's end and at the end. It reports each
// ledger as of one instant, and copies the stacks of waits that are still going on. A look (see
// bpf/part_time.h) does only the second.
#pragma once

#include "bpf/homes.h"
#include "bpf/part_time.h"
#include "bpf/sample.h"
#include "bpf/scope.h"
#include "bpf/target.h"

#define VISIT_AGAIN 1
// An address space is locked for microseconds, unless the thread that has it is stuck.
#define LONGEST_LOCK_NS 250000000
#define MOST_LOCKS_AWAITED 4  // in vain, in one sweep
// The daemon has a swapped-out stack brought in, and later sweeps copy it again.
#define MOST_SWAPPED_STACKS 3

// Adds a script's frames to the record of `task`.
typedef void (*script_adder)(struct user_walk*, struct task_struct* task);

// A probe and all that it calls have 512 bytes of stack. Only one sweep runs at a time.
struct perfd_ledger sweep_ledger = {};
__u64 locked_mm = 0;
__u64 locked_since_ns = 0;
__u64 look_weight_ns = 0;  // for the thread that it is at

// The thread's totals up to the sweep's instant.
static __noinline void take_stock(struct perfd_ledger* ledger, struct thread* thread,
                                  struct task_struct* task) {
  __u64 now = max(settings.sweep_ns, thread->resumed_ns);
  struct interval interval = {.running_ns = now - thread->resumed_ns};
  if (!on_cpu(task) || (switches_since(thread, task) && !was_unwatched(thread))) {
    measure_wait(thread, task, now, &interval);
    // A wake-up that it did not sleep for has left its stamp all the same.
    __u32 state = task->__state;
    if (state != TASK_RUNNING && state != TASK_WAKING && !was_preempted(thread, task)) {
      interval.wait.blocked_ns += interval.wait.runnable_ns;
      interval.wait.runnable_ns = 0;
    }
  }
  ledger->header.time_ns = now;
  ledger->open_wait = interval.wait;
  ledger->totals = thread->totals;
  add_interval(&ledger->totals, &interval);
}

// For a thread whose address space is locked.
static __noinline bool worth_waiting(const struct thread* thread) {
  if (thread->memory_locked || settings.locks_given_up >= MOST_LOCKS_AWAITED) return false;
  __u64 now = bpf_ktime_get_ns();
  if (locked_mm != thread->mm) {
    locked_mm = thread->mm;
    locked_since_ns = now;
  } else if (!locked_since_ns) {
    return false;  // another of its threads has waited already
  }
  if (now - locked_since_ns < LONGEST_LOCK_NS) return true;
  locked_since_ns = 0;
  settings.locks_given_up++;
  return false;
}

static __always_inline bool lacks_stack(const struct thread* thread) {
  return !thread->stack_sent || thread->memory_locked ||
         (thread->swapped_stacks && thread->swapped_stacks < MOST_SWAPPED_STACKS);
}

static __noinline void describe_waiting(struct scratch* scratch, struct thread* thread,
                                        struct task_struct* task) {
  visited_page_table = page_table_of(task);
  met_swapped_page = false;
  note_kernel_stack(scratch, bpf_get_task_stack(task, scratch->kernel, sizeof(scratch->kernel), 0));
  if (thread->memory_locked) scratch->record.header.flags |= PERFD_MEMORY_LOCKED;
  describe_thread(scratch, task, thread, task, config.max_stack_bytes);
  if (!thread->memory_locked) describe_target(scratch, task, task);
}

static __always_inline void send_waiting(struct thread* thread, struct task_struct* task,
                                         script_adder add_script) {
  struct user_walk walk = {new_record(PERFD_WAITING, bpf_ktime_get_ns()), task};
  if (!walk.scratch || on_cpu(task)) return;
  describe_waiting(walk.scratch, thread, task);
  if (find_interpreter(walk.scratch) == settings.sweep_runtime && add_script) {
    add_script(&walk, task);
  }
  if (!send_stack(walk.scratch, task, LONG_WAIT_EIGHTHS)) return;
  thread->stack_sent = true;
  thread->swapped_stacks = met_swapped_page ? thread->swapped_stacks + 1 : 0;
}

// False if the thread must be visited again, because its memory cannot be read just now.
static __always_inline bool take_stack(struct thread* thread, struct task_struct* task,
                                       script_adder add_script) {
  bool locked = thread->mm && is_locked(BPF_CORE_READ(task, mm));
  settings.awaits_lock = locked && worth_waiting(thread);
  if (settings.awaits_lock) return false;
  if (!locked && locked_mm == thread->mm) locked_mm = 0;
  thread->memory_locked = locked;
  send_waiting(thread, task, add_script);
  return true;
}

// Leaves the open wait to the next batch.
static __always_inline void defer_wait(struct perfd_ledger* ledger) {
  ledger->header.time_ns = ledger->open_wait.start_ns;
  ledger->totals.blocked_ns -= ledger->open_wait.blocked_ns;
  ledger->totals.runnable_ns -= ledger->open_wait.runnable_ns;
  ledger->open_wait = (struct perfd_wait){};
}

// The hooks have not kept the thread's ledger. A look leaves one that is running alone, unless that
// ends a wait which it knows of.
static __always_inline void catch_up_in_sweep(struct thread* thread, struct task_struct* task) {
  bool may_move = settings.resume_hooked || (settings.part_time.look_ns && !thread->stack_sent);
  if (on_cpu(task) ? may_move : settings.resume_hooked && !resumes_since(thread, task)) return;
  catch_up_from_outside(thread, task);
  if (!thread->out_ns || task->__state != TASK_RUNNING || thread->woken_ns) return;
  __u64 queued_ns = task->sched_info.last_queued;
  if (queued_ns) thread->woken_ns = max(queued_ns + scheduler_clock_offset_ns, thread->out_ns);
}

// Whether the open wait needs its stack. That is copied once a wait, and only for one that is sure
// to be sampled or has no later batch.
static __noinline bool weigh_open_wait(struct thread* thread, const struct perfd_wait* wait) {
  __u64 waited_ns = wait->blocked_ns + wait->runnable_ns;
  // While seeding, the daemon has yet to say which programs are interpreters.
  if (!waited_ns || settings.seeding) return false;
  bool looking = settings.part_time.look_ns;
  if (waited_ns >= claim_age_ns() || settings.last_sweep || (thread->stack_sent && !looking)) {
    thread->claimed = true;
  }
  if (thread->claimed) return true;
  if (!looking || waited_ns < settings.part_time.head_ns) return false;
  look_weight_ns = draw_in_look(wait->runnable_ns ? &thread->runnable : &thread->blocked);
  return look_weight_ns;
}

static __always_inline void finish_look(struct thread* thread, const struct perfd_wait* wait,
                                        __u64 resumes) {
  if (!thread->stack_sent || !look_weight_ns) return;
  *(wait->runnable_ns ? &thread->seen_runnable_ns : &thread->seen_blocked_ns) += look_weight_ns;
  if (resumes > 1) settings.part_time.outpaced++;
}

static __always_inline int report(struct thread* thread, struct task_struct* task,
                                  script_adder add_script) {
  bool looking = settings.part_time.look_ns;
  __u64 resumes = resumes_since(thread, task);
  if (looking && !resumes && thread->claimed && !lacks_stack(thread)) {
    thread->swept_ns = settings.sweep_ns;
    return 0;
  }
  if (ring_used() > config.ring_bytes / 4) return VISIT_AGAIN;  // when the daemon has caught up
  if (!looking) note_home(task->thread_info.cpu);
  if (was_unwatched(thread) && !settings.seeding) catch_up_in_sweep(thread, task);
  struct perfd_ledger* ledger = &sweep_ledger;
  __builtin_memset(ledger, 0, sizeof(*ledger));
  __u32 version = *(volatile __u32*)&thread->version;
  if (version % 2) return VISIT_AGAIN;
  __u64 switches = switches_since(thread, task);
  barrier();
  if (!looking || !on_cpu(task)) take_stock(ledger, thread, task);
  barrier();
  if (version != *(volatile __u32*)&thread->version) return VISIT_AGAIN;

  look_weight_ns = 0;
  if (weigh_open_wait(thread, &ledger->open_wait) && lacks_stack(thread)) {
    __u64 began_ns = bpf_ktime_get_ns();
    if (!take_stack(thread, task, add_script)) return VISIT_AGAIN;
    if (version != *(volatile __u32*)&thread->version || switches != switches_since(thread, task)) {
      thread->stack_sent = false;
    }
    if (looking) settings.part_time.copying_ns += bpf_ktime_get_ns() - began_ns;
  }
  thread->swept_ns = settings.sweep_ns;
  if (looking) {
    finish_look(thread, &ledger->open_wait, resumes);
    return 0;
  }
  if (ledger->open_wait.blocked_ns + ledger->open_wait.runnable_ns) {
    if (thread->stack_sent) {
      ledger->header.flags = PERFD_STACK_SENT;
    } else if (!settings.last_sweep) {
      defer_wait(ledger);
    }
  }
  send_ledger(ledger, task, thread);
  return 0;
}

// Each loaded walker sweeps first, over the threads of its own runtime.
static __always_inline int visit_runtime(struct task_struct* task, script_adder add_script) {
  compare_clocks();
  if (!task || task->exit_state) return 0;
  struct thread* thread = live_thread(task);
  if (!thread) return 0;
  __u32 program = thread->program;
  const struct perfd_interpreter* interpreter = bpf_map_lookup_elem(&interpreters, &program);
  if (!interpreter || interpreter->runtime != settings.sweep_runtime) return 0;
  return report(thread, task, add_script);
}

SEC("iter.s/task")
int sweep(struct bpf_iter__task* ctx) {
  struct task_struct* task = ctx->task;
  compare_clocks();
  if (!task || task->exit_state) return 0;
  if (!namespace_address) {
    learn_namespace();
    find_direct_map();
  }
  bool reviews = config.scope != PERFD_SCOPE_PIDS && !settings.part_time.look_ns;
  if (settings.seeding || reviews || !may_be_seen(task)) review_scope(task);
  struct thread* thread = live_thread(task);
  if (!thread || thread->swept_ns == settings.sweep_ns) return 0;
  return report(thread, task, NULL);
}
