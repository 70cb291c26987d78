// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The few kernel fields that the probes read, and every difference between kernels. libbpf finds
// each field by name when it loads, so the build does not depend on the build host's kernel.
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define TASK_RUNNING 0
#define TASK_DEAD 0x80
#define TASK_WAKING 0x200
#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000
#define RWSEM_BLOCKS_READERS 0x7  // a writer has it, or is waiting for it

// The least that a page can be. Memory is read in pieces of this size, whatever its pages are.
#define PAGE_SIZE 4096

#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))

// clang-format off
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct { int counter; } atomic_t;
typedef struct { __s64 counter; } atomic64_t;

struct pid_namespace;
struct upid { int nr; struct pid_namespace* ns; };
struct pid { unsigned int level; struct upid numbers[1]; };

struct percpu_counter { __s64 count; };
struct rw_semaphore { atomic64_t count; };
struct mm_struct {
  unsigned long start_code, start_stack, arg_start, arg_end;
  void* pgd;
  atomic_t mm_users;
  struct rw_semaphore mmap_lock;
  struct file* exe_file;
  struct percpu_counter rss_stat[4];
};
struct mm_struct___before_6_18 { unsigned long flags; };
struct mm_struct___from_6_18 { struct { unsigned long __mm_flags[1]; } flags; };
struct mm_rss_stat { atomic64_t count[4]; };
struct mm_struct___before_6_2 { struct mm_rss_stat rss_stat; };

struct rb_node { struct rb_node *rb_right, *rb_left; };
struct rb_root { struct rb_node* rb_node; };
struct rb_root_cached { struct rb_root rb_root; };
struct anon_vma { struct rb_root_cached rb_root; };
struct vm_area_struct {
  unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
  struct mm_struct* vm_mm;
  struct anon_vma* anon_vma;
  struct file* vm_file;
};
struct anon_vma_chain { struct vm_area_struct* vma; struct rb_node rb; };

typedef struct { __u32 val; } kuid_t;
typedef struct { __u32 val; } kgid_t;
struct user_namespace { int level; kuid_t owner; };
struct cred {
  kuid_t uid, suid, euid;
  kgid_t gid, sgid, egid;
  struct { int unused; } cap_permitted;
  struct user_namespace* user_ns;
};

struct kernfs_node { __u64 id; };
struct cgroup;
struct cgroup_subsys_state { struct cgroup* cgroup; struct cgroup_subsys_state* parent; };
struct cgroup { struct cgroup_subsys_state self; struct kernfs_node* kn; };
struct css_set { struct cgroup* dfl_cgrp; };

struct hrtimer { __s64 _softexpires; };
struct cfs_bandwidth { __s64 period; __u64 quota; struct hrtimer period_timer; __u64 throttled_time; };
struct task_group { struct task_group* parent; struct cfs_bandwidth cfs_bandwidth; };

struct qstr { const unsigned char* name; };
struct dentry { struct dentry* d_parent; struct qstr d_name; };
struct vfsmount { struct dentry* mnt_root; };
struct mount { struct mount* mnt_parent; struct dentry* mnt_mountpoint; struct vfsmount mnt; };
struct path { struct vfsmount* mnt; struct dentry* dentry; };
struct super_block { unsigned long s_magic; __u32 s_dev; };
struct inode { unsigned short i_mode; unsigned long i_ino; __u32 i_generation; struct super_block* i_sb; };
struct file { struct path f_path; struct inode* f_inode; void* private_data; };
struct fs_struct { struct path root, pwd; };
struct fdtable { unsigned int max_fds; struct file** fd; };
struct files_struct { struct fdtable* fdt; };

struct in6_addr { union { __u8 u6_addr8[16]; } in6_u; };
struct sock_common {
  __be32 skc_daddr, skc_rcv_saddr;
  __be16 skc_dport;
  __u16 skc_num;
  unsigned short skc_family;
  struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};
struct sock { struct sock_common __sk_common; __u32 sk_max_ack_backlog; };
struct socket { struct sock* sk; };
struct sockaddr_un { char sun_path[108]; };
struct unix_address { int len; struct sockaddr_un name[1]; };
struct unix_sock { struct unix_address* addr; struct sock* peer; };

struct sched_entity { __u64 sum_exec_runtime, prev_sum_exec_runtime; unsigned char sched_delayed; };
struct sched_info { unsigned long long run_delay, last_arrival, last_queued; };
struct thread_info { __u32 cpu; };
struct task_io_accounting { __u64 read_bytes, write_bytes; };
struct signal_struct { atomic_t live; struct mm_struct* oom_mm; };
struct uprobe_task { unsigned long vaddr, xol_vaddr; };
enum task_dumpable { TASK_DUMPABLE_OWNER = 1 };
struct task_exec_state { enum task_dumpable dumpable; };
struct task_struct {
  struct thread_info thread_info;
  unsigned int __state, flags;
  void* stack;
  int on_cpu, exit_state, pagefault_disabled;
  unsigned in_iowait : 1;
  struct sched_entity se;
  struct sched_info sched_info;
  struct task_group* sched_task_group;
  struct mm_struct* mm;
  struct task_exec_state* exec_state;
  struct task_struct *real_parent, *group_leader;
  const struct cred* real_cred;
  struct pid* thread_pid;
  unsigned long nvcsw, nivcsw, min_flt, maj_flt, sas_ss_sp, sas_ss_size;
  __u64 start_time;
  char comm[16];
  struct fs_struct* fs;
  struct files_struct* files;
  struct signal_struct* signal;
  struct task_io_accounting ioac;
  struct css_set* cgroups;
  struct uprobe_task* utask;
};
struct bpf_iter_meta { struct seq_file* seq; };
struct bpf_iter__task { struct bpf_iter_meta* meta; struct task_struct* task; };

#pragma clang attribute pop
// clang-format on

#ifdef __aarch64__
#include "bpf/arch/aarch64.h"
#else
#include "bpf/arch/x86_64.h"
#endif

// The field is an int on 6.1 and a byte on 7.3, which a plain read cannot span.
static __always_inline bool on_cpu(struct task_struct* task) {
  return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

// From Linux 6.12, a thread that has had more than its share stays on the queue for a while.
static __always_inline bool sleeps_on_run_queue(struct task_struct* task) {
  return bpf_core_field_exists(task->se.sched_delayed) &&
         BPF_CORE_READ_BITFIELD_PROBED(task, se.sched_delayed);
}

// Whether a reader of the address space would have to wait. Real-time kernels do not say.
static __always_inline bool is_locked(struct mm_struct* mm) {
  if (!bpf_core_field_exists(mm->mmap_lock.count)) return false;
  return BPF_CORE_READ(mm, mmap_lock.count.counter) & RWSEM_BLOCKS_READERS;
}

// False for a setuid program, and one that has asked not to be traced. Also if this kernel keeps
// that somewhere else.
static __always_inline bool is_dumpable(struct task_struct* task) {
  if (bpf_core_field_exists(task->exec_state)) {  // from Linux 7.2
    return BPF_CORE_READ(task, exec_state, dumpable) == TASK_DUMPABLE_OWNER;
  }
  struct mm_struct* mm = BPF_CORE_READ(task, mm);
  if (!mm) return true;
  struct mm_struct___before_6_18* older = (void*)mm;
  struct mm_struct___from_6_18* newer = (void*)mm;
  if (bpf_core_field_exists(older->flags)) return (BPF_CORE_READ(older, flags) & 3) == 1;
  if (!bpf_core_field_exists(newer->flags.__mm_flags)) return false;
  return (BPF_CORE_READ(newer, flags.__mm_flags[0]) & 3) == 1;
}

// A probed instruction is run from a copy, in a page that has no names or unwind rules.
static __always_inline __u64 original_address(struct task_struct* task, __u64 ip) {
  if (!bpf_core_field_exists(task->utask)) return ip;
  struct uprobe_task* stepping = BPF_CORE_READ(task, utask);
  if (!stepping) return ip;
  __u64 into_copy = ip - BPF_CORE_READ(stepping, xol_vaddr);
  return into_copy <= LONGEST_INSTRUCTION ? BPF_CORE_READ(stepping, vaddr) + into_copy : ip;
}

// Each count lacks what the CPUs have yet to add. 0 is of files, 1 anonymous and 3 shared memory.
#define RESIDENT_COUNT(mm, kind)                                                           \
  (bpf_core_field_exists(((struct mm_struct___before_6_2*)(mm))->rss_stat)                 \
       ? BPF_CORE_READ((struct mm_struct___before_6_2*)(mm), rss_stat.count[kind].counter) \
       : BPF_CORE_READ(mm, rss_stat[kind].count))

static __always_inline __u64 resident_file_pages(struct mm_struct* mm) {
  __s64 pages = RESIDENT_COUNT(mm, 0);
  return max(pages, 0);
}

static __always_inline __u64 other_resident_pages(struct mm_struct* mm) {
  __s64 pages = RESIDENT_COUNT(mm, 1) + RESIDENT_COUNT(mm, 3);
  return max(pages, 0);
}

// The task's id, and its namespace, `level` namespaces below the first. Null if it has none.
static __always_inline struct upid* upid_at(struct task_struct* task, __u32 level) {
  struct pid* pid = BPF_CORE_READ(task, thread_pid);
  if (BPF_CORE_READ(pid, level) < level) return NULL;
  return (void*)pid + bpf_core_field_offset(pid->numbers) +
         (__u64)level * bpf_core_type_size(struct upid);
}
