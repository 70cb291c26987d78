// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Whose a process is: the rule of the kernel's __ptrace_may_access, for a user without
// capabilities.
#pragma once

#include "bpf/kernel.h"
#include "bpf/records.h"

// The uid in the low half and the gid in the high, or 0. It is not static, so that the verifier
// checks it once.
__noinline __u64 owner_at(__u64 address) {
  struct task_struct* task = (void*)address;
  const struct cred* cred = BPF_CORE_READ(task, real_cred);
  __u32 uid = BPF_CORE_READ(cred, uid.val);
  __u32 gid = BPF_CORE_READ(cred, gid.val);
  if (!uid || uid != BPF_CORE_READ(cred, euid.val) || uid != BPF_CORE_READ(cred, suid.val) ||
      gid != BPF_CORE_READ(cred, egid.val) || gid != BPF_CORE_READ(cred, sgid.val)) {
    return 0;
  }
  __u64 capabilities = -1;
  bpf_core_read(&capabilities, sizeof(capabilities), &cred->cap_permitted);
  // A user has every capability in a namespace of their own making.
  bool nested = BPF_CORE_READ(cred, user_ns, level);
  if (nested ? BPF_CORE_READ(cred, user_ns, owner.val) != uid : capabilities != 0) return 0;
  return is_dumpable(task) ? (__u64)gid << 32 | uid : 0;
}

static __always_inline struct perfd_owner owner_of(struct task_struct* task) {
  __u64 address;
  bpf_probe_read_kernel(&address, sizeof(address), &task);  // makes it a plain number
  __u64 ids = owner_at(address);
  return (struct perfd_owner){ids, ids >> 32};
}
