// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// How the sweep reads another task's memory without ever waiting for it. The kernel's helper would
// bring in a missing page, from a device that may be hung. A probe that sleeps there cannot be
// killed, and holds up the detaching of every probe on the machine. So the page tables are looked
// at first, and a missing page reads as zeros, as it does in the other probes.
#pragma once

#include "bpf/state.h"

// After the kernel's types.
#ifdef __aarch64__
#include "bpf/arch/aarch64_paging.h"
#else
#include "bpf/arch/x86_64_paging.h"
#endif
#include "bpf/direct_map.h"

#define NO_ADDRESS (1ULL << 63)

// 0 if it was not found, as under paravirtualised Xen. Then every page is read, resident or not.
__u64 direct_map = 0;
// Of the task that the sweep is at.
__u64 visited_page_table = 0;
__u32 met_swapped_page = false;

static __always_inline __u64 page_table_of(struct task_struct* task) {
  return (__u64)BPF_CORE_READ(task, mm, pgd);
}

static __always_inline void find_direct_map(void) {
  direct_map = search_for_direct_map(page_table_of(bpf_get_current_task_btf()));
}

static __always_inline bool is_resident(__u64 address) {
  __u64 mapping = translate(visited_page_table, direct_map, address);
  if (mapping & PERFD_MAPS_SWAPPED_OUT) met_swapped_page = true;
  return mapping & PERFD_MAPS_RESIDENT;
}

// The address, or one that cannot be read if these bytes, a page at most, are not all resident. It
// is not static, so that the verifier checks it once and not at each of a walker's reads.
__noinline __u64 if_resident(__u64 address, __u64 bytes) {
  if (!direct_map) return address;
  __u64 last = address + bytes - 1;
  bool one_page = address / PAGE_SIZE == last / PAGE_SIZE;
  return is_resident(address) && (one_page || is_resident(last)) ? address : NO_ADDRESS;
}
