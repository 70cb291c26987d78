// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The page tables of x86-64. Each is reached through the kernel's direct map of all memory, which
// starts at a random multiple of DIRECT_MAP_ALIGNMENT.
#pragma once

#include "bpf/page_records.h"

#define DIRECT_MAP_ALIGNMENT (1ULL << 30)
#define LOWEST_FOUR_LEVEL_ADDRESS 0xffff800000000000
#define ENTRY_PRESENT 0x101           // with those that NUMA balancing has made inaccessible
#define ENTRY_HUGE 0x80               // it maps a page, not a table
#define ENTRY_SPECIAL 0x200           // the page is not counted as the process's
#define ENTRY_ADDRESS 0x3ffffffff000  // short of the bits that mark encrypted memory
#define PAGING_KINDS 1

// Where the direct map lies already tells how many levels there are.
static __always_inline void assume_paging(__u32 kind) { (void)kind; }

// The mapping of `address` in the tables at `table`.
static __always_inline __u64 translate(__u64 table, __u64 direct_map, __u64 address) {
  for (int shift = direct_map < LOWEST_FOUR_LEVEL_ADDRESS ? 48 : 39;; shift -= 9) {
    __u64 entry;
    bpf_probe_read_kernel(&entry, sizeof(entry), (void*)(table + (address >> shift & 511) * 8));
    if (!entry) return shift > 12 ? PERFD_MAPS_NO_TABLE : 0;
    if (!(entry & ENTRY_PRESENT)) return PERFD_MAPS_SWAPPED_OUT;
    if (shift <= 12 || (entry & ENTRY_HUGE)) {
      __u64 within = (1ULL << shift) - 1;
      return (entry & ENTRY_ADDRESS & ~within) | (address & within & -PAGE_SIZE) |
             PERFD_MAPS_RESIDENT | (shift > 12 ? PERFD_MAPS_HUGE : 0) |
             (entry & ENTRY_SPECIAL) / ENTRY_SPECIAL * PERFD_MAPS_ZEROS;
    }
    table = direct_map + (entry & ENTRY_ADDRESS);
  }
}
