// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The maps and variables of one capture.
#pragma once

#include "bpf/owner.h"

const volatile struct perfd_config config = {};
volatile struct perfd_settings settings = {};

// How far a thread's short waits of one kind have come towards their next sample, in units of
// which CREDIT_PERIOD make a period. So a change of period needs no correction.
#define CREDIT_PERIOD (1 << 30)
struct credit {
  __s64 balance;
  __s64 threshold;  // 0 until the first is drawn
};

enum phase { AWAITING_EXEC, LIVE, ENDED };

// A thread is in scope if it has one of these.
struct thread {
  // Brought up to date each time that it resumes. `version` is odd meanwhile.
  __u32 version;
  __u32 phase;
  __u64 resumed_ns;
  struct perfd_totals totals;
  __u64 cpu_ns, queued_ns, voluntary, involuntary;  // the kernel's counters at resumed_ns
  // Left by other probes since then, or 0.
  __u64 out_ns;
  __u64 woken_ns;
  __u64 moved_asleep_ns;  // when it was first moved to another CPU while still on a run queue
  __u32 waker_serial;
  bool preempted;
  bool claimed;         // a sweep has counted part of this wait, so the rest must be exact too
  bool stack_sent;      // by a sweep, during this wait
  bool memory_locked;   // when that stack was taken
  __u8 swapped_stacks;  // how many in a row of this wait lacked a page
  __u64 seen_blocked_ns, seen_runnable_ns;  // what the looks that found it in this wait stand for

  struct credit blocked, runnable;
  __u64 swept_ns;                  // the instant of the latest sweep that reported it
  __u64 sampled_ns;                // by the timer, most recently
  __u64 usual_wait_ns;             // the mean of those that last went unseen
  __u64 throttled_ns;              // its cgroups' total when last looked at
  struct perfd_page sampled_page;  // until its next fault
  __u64 serial;
  __u64 mm;  // an exec that has replaced it has no user stack yet
  __u32 pid, tid, parent_pid, fork_depth, program;
  __u32 own_tid, creator_serial;
  struct perfd_counters at_entry;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct thread);
} threads SEC(".maps");

// The daemon sizes these two.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __type(key, __u32);
  __type(value, __u8);
} root_pids SEC(".maps");

// Read through a mapping: a map system call would suppress the timer's program on its CPU.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct perfd_meter);
} meters SEC(".maps");

static __always_inline struct perfd_meter* meter_of(__u32 cpu) {
  return bpf_map_lookup_elem(&meters, &cpu);
}

static __always_inline struct perfd_meter* this_meter(void) {
  return meter_of(bpf_get_smp_processor_id());
}

static __always_inline struct thread* find_thread(struct task_struct* task) {
  return bpf_task_storage_get(&threads, task, NULL, 0);
}

static __always_inline bool may_be_seen(struct task_struct* task) {
  if (!config.owner.uid) return true;
  struct perfd_owner owner = owner_of(task);
  return owner.uid == config.owner.uid && owner.gid == config.owner.gid;
}

// A thread that stops being its owner's is hidden at once, before it is taken out of the scope.
static __always_inline struct thread* live_thread(struct task_struct* task) {
  struct thread* thread = find_thread(task);
  return thread && thread->phase == LIVE && may_be_seen(task) ? thread : NULL;
}

// Without the switch hook, a thread's ledger is closed before it wakes those that await its end.
static __always_inline struct thread* waking_thread(struct task_struct* task) {
  struct thread* thread = find_thread(task);
  if (!thread || !may_be_seen(task)) return NULL;
  bool is_exiting = thread->phase == ENDED && (task->flags & PF_EXITING);
  return thread->phase == LIVE || is_exiting ? thread : NULL;
}

// Whether a sweep has copied all of the stack of the thread's present wait.
static __always_inline bool has_sent_whole_stack(const struct thread* thread) {
  return thread->stack_sent && !thread->memory_locked && !thread->swapped_stacks;
}

// `task` must be a pointer whose type the verifier knows: plain loads cost less than helper calls.
static __noinline void fill_header(struct perfd_header* header, struct task_struct* task,
                                   const struct thread* thread) {
  struct task_struct* leader = task->group_leader;
  struct mm_struct* mm = task->mm;
  header->serial = thread->serial;
  header->pid = thread->pid;
  header->tid = thread->tid;
  header->parent_pid = thread->parent_pid;
  header->program = thread->program;
  header->process_start_ns = leader->start_time;
  header->cgroup_id = task->cgroups->dfl_cgrp->kn->id;
  if (mm && (__u64)mm == thread->mm) {
    header->start_stack = mm->start_stack;
    header->file_pages = resident_file_pages(mm);
    header->rss_pages = header->file_pages + other_resident_pages(mm);
  }
  if (config.notes_owners) header->owner = owner_of(task);
  if (leader->flags & PF_FORKNOEXEC) header->flags |= PERFD_FORKED;
  if (task->signal->oom_mm) header->flags |= PERFD_OOM_KILLED;
  BPF_CORE_READ_INTO(&header->thread_name, task, comm);
  BPF_CORE_READ_INTO(&header->process_name, leader, comm);
}
