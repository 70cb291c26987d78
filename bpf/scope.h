// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Which threads are captured. Nothing is read of another but its ids, ancestry and cgroup.
#pragma once

#include "bpf/catch_up.h"
#include "bpf/draw.h"
#include "bpf/script_walk.h"

#define MAX_ANCESTORS 256

// The daemon's PID namespace, in which all ids are given. Its first sweep fills these in.
__u32 namespace_level = 0;
__u64 namespace_address = 0;
__u64 last_serial = 0;

static __always_inline void learn_namespace(void) {
  struct task_struct* daemon = bpf_get_current_task_btf();
  namespace_level = BPF_CORE_READ(daemon, thread_pid, level);
  struct upid* upid = upid_at(daemon, namespace_level);
  namespace_address = (__u64)BPF_CORE_READ(upid, ns);
}

// 0 if the daemon cannot see the task.
static __noinline __u32 tid_of(struct task_struct* task) {
  struct upid* upid = upid_at(task, namespace_level);
  if (!upid || (__u64)BPF_CORE_READ(upid, ns) != namespace_address) return 0;
  return BPF_CORE_READ(upid, nr);
}

static __always_inline __u32 pid_of(struct task_struct* task) {
  return tid_of(BPF_CORE_READ(task, group_leader));
}

struct ancestry {
  void* at;
  __s64 found;  // how many steps up, or -1
};

static long climb_processes(__u32 steps, struct ancestry* walk) {
  struct task_struct* task = walk->at;
  __u32 pid = pid_of(task);
  if (!pid || steps > config.max_fork_depth) return 1;
  walk->at = BPF_CORE_READ(task, real_parent);
  if (!bpf_map_lookup_elem(&root_pids, &pid)) return 0;
  walk->found = steps;
  return 1;
}

static long climb_cgroups(__u32 steps, struct ancestry* walk) {
  struct cgroup* cgroup = walk->at;
  if (!cgroup) return 1;
  walk->at = BPF_CORE_READ(cgroup, self.parent, cgroup);
  if (BPF_CORE_READ(cgroup, kn, id) != config.cgroup_id) return 0;
  walk->found = 0;
  return 1;
}

// The task's fork depth, or -1 if it is out of scope.
static __noinline __s64 depth_in_scope(struct task_struct* task) {
  if (!tid_of(task) || !may_be_seen(task)) return -1;
  if (config.scope == PERFD_SCOPE_ALL) return 0;
  struct ancestry walk = {.found = -1};
  if (config.scope == PERFD_SCOPE_CGROUP) {
    walk.at = BPF_CORE_READ(task, cgroups, dfl_cgrp);
    bpf_loop(MAX_ANCESTORS, climb_cgroups, &walk, 0);
  } else {
    walk.at = BPF_CORE_READ(task, group_leader);
    bpf_loop(MAX_ANCESTORS, climb_processes, &walk, 0);
  }
  return walk.found;
}

// Ids are kept, because an exiting thread loses its own before its last switch.
static __always_inline void identify(struct thread* thread, struct task_struct* task) {
  thread->tid = tid_of(task);
  struct upid* innermost = upid_at(task, BPF_CORE_READ(task, thread_pid, level));
  thread->own_tid = BPF_CORE_READ(innermost, nr);
  thread->pid = pid_of(task);
  thread->parent_pid = pid_of(BPF_CORE_READ(task, group_leader, real_parent));
  thread->mm = (__u64)BPF_CORE_READ(task, mm);
  thread->sampled_page.address = 0;
  struct inode* file = BPF_CORE_READ(task, mm, exe_file, f_inode);
  thread->program = mix(mix(BPF_CORE_READ(file, i_sb, s_dev), BPF_CORE_READ(file, i_generation)),
                        BPF_CORE_READ(file, i_ino));
}

// Starts the ledger. No other probe touches the thread until its phase is LIVE.
static __noinline void begin(struct thread* thread, struct task_struct* task, bool runnable) {
  __u64 now = bpf_ktime_get_ns();
  thread->serial = __sync_fetch_and_add(&last_serial, 1) + 1;
  identify(thread, task);
  read_counters(&thread->at_entry, task);
  restart_interval(thread, task, now);
  if (!on_cpu(task)) note_already_waiting(thread);
  if (runnable) thread->woken_ns = now;
  if (!config.thorough) {
    thread->blocked.threshold = draw_threshold();
    thread->runnable.threshold = draw_threshold();
  }
  barrier();
  thread->phase = LIVE;
}

// Gives the task its storage, in the phase AWAITING_EXEC.
static __always_inline struct thread* admit(struct task_struct* task, __u32 fork_depth) {
  struct thread* thread =
      bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (thread) {
    thread->fork_depth = fork_depth;
    return thread;
  }
  struct perfd_meter* meter = this_meter();
  if (meter) meter->lost_threads++;
  return NULL;
}

static __always_inline void expel(struct thread* thread, struct task_struct* task) {
  if (thread->phase == LIVE) {
    catch_up(thread, task, bpf_ktime_get_ns());
    send_closing_ledger(thread, task, PERFD_GONE);
  }
  bpf_task_storage_delete(&threads, task);
}

// Brings a task that exists already into the scope, or takes it out if it has left the cgroup or
// its owner.
static __always_inline void review_scope(struct task_struct* task) {
  struct thread* thread = find_thread(task);
  bool stays = thread && config.scope != PERFD_SCOPE_CGROUP && may_be_seen(task);
  if (stays || (task->flags & PF_EXITING)) return;
  __s64 depth = depth_in_scope(task);
  if (thread && depth < 0) {
    expel(thread, task);
  } else if (!thread && depth >= 0) {
    thread = admit(task, depth);
    if (!thread) return;
    settings.seeded++;
    if (!config.from_exec) begin(thread, task, !on_cpu(task) && task->__state == TASK_RUNNING);
  }
}

static __always_inline void admit_newborn(struct task_struct* task) {
  __s64 depth = 0;
  struct task_struct* creator = bpf_get_current_task_btf();
  struct thread* parent = live_thread(creator);
  if (config.scope == PERFD_SCOPE_PIDS) {
    if (!parent) return;
    bool forked = BPF_CORE_READ(task, group_leader) != BPF_CORE_READ(creator, group_leader);
    depth = (__s64)parent->fork_depth + forked;
    if (depth > config.max_fork_depth) return;
  } else if (!namespace_address || depth_in_scope(task) < 0) {
    return;
  }
  struct thread* thread = admit(task, depth);
  if (!thread || thread->phase == LIVE) return;
  if (parent) thread->creator_serial = parent->serial;
  begin(thread, task, true);
}
