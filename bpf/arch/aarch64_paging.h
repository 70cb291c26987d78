// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The page tables of arm64, whose pages are of 4, 16 or 64 KB. Each table fills a page, and is
// reached through the kernel's direct map of all memory. Physical address 0 would be at a multiple
// of DIRECT_MAP_ALIGNMENT.
#pragma once

#include "bpf/page_records.h"

#define DIRECT_MAP_ALIGNMENT (1ULL << 29)
#define ENTRY_VALID 1
#define ENTRY_TABLE 2  // or, at the last level, a page
#define ENTRY_ADDRESS 0xfffffffff000
#define WIDEST_ADDRESS_BITS 52
#define PAGING_KINDS 2

// A kernel with the widest addresses gives a process none unasked, but has tables for them all.
__u32 paged_bits = 0;

static __always_inline void assume_paging(__u32 kind) {
  paged_bits = kind ? WIDEST_ADDRESS_BITS : config.address_bits;
}

// The mapping of `address` in the tables at `table`.
static __always_inline __u64 translate(__u64 table, __u64 direct_map, __u64 address) {
  __u32 last = config.page_shift;
  __u32 index_bits = last - 3;
  __u32 shift = last + (paged_bits - 1 - last) / index_bits * index_bits;
  for (int level = 0; level < 5; ++level, shift -= index_bits) {
    __u64 entry;
    __u64 index = address >> shift & ((1 << index_bits) - 1);
    bpf_probe_read_kernel(&entry, sizeof(entry), (void*)(table + index * 8));
    if (!entry) return shift > last ? PERFD_MAPS_NO_TABLE : 0;
    if (!(entry & ENTRY_VALID)) return PERFD_MAPS_SWAPPED_OUT;
    if (shift <= last || !(entry & ENTRY_TABLE)) {
      __u64 within = (1ULL << shift) - 1;
      return (entry & ENTRY_ADDRESS & ~within) | (address & within & -PAGE_SIZE) |
             PERFD_MAPS_RESIDENT | (shift > last ? PERFD_MAPS_HUGE : 0);
    }
    table = direct_map + (entry & ENTRY_ADDRESS & -(1ULL << last));
  }
  return 0;
}
