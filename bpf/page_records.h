// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the probes and the daemon share to follow pages of memory.
#pragma once

#include <linux/types.h>

enum {
  PERFD_PAGE_BYTES = 4096,
  PERFD_HUGE_PAGE_BYTES = 2 << 20,
  PERFD_PAGE_QUERIES = 512,  // at once, since nothing else runs on the CPU meanwhile
};

// A mapping is what the page tables hold for an address: some of these bits, and the physical
// address of a page that is resident.
enum perfd_mapping_bits {
  PERFD_MAPS_RESIDENT = 1 << 0,
  PERFD_MAPS_SWAPPED_OUT = 1 << 1,
  PERFD_MAPS_HUGE = 1 << 2,
  PERFD_MAPS_ZEROS = 1 << 3,     // the page that all memory shares until it is written
  PERFD_MAPS_NO_TABLE = 1 << 4,  // nothing is mapped nearby, so a huge page would fit
};

// When the kernel answers a fault with a huge page.
enum perfd_huge_pages { PERFD_HUGE_NEVER, PERFD_HUGE_ADVISED, PERFD_HUGE_ALWAYS };

// A page is sampled if this is below a threshold. So a page that is freed and touched again is
// sampled again. Multiples of the golden ratio spread a buffer's samples evenly over it.
static inline __u32 perfd_page_draw(__u64 mm, __u64 address) {
  return (address / PERFD_PAGE_BYTES + mm) * 0x9e3779b97f4a7c15 >> 32;
}

// With these a page can be found again after mremap, which keeps both `anon_vma` and `index`.
struct perfd_page {
  __u64 address;
  __u64 anon_vma;  // or 0
  __u64 index;
};

// A write that the kernel is about to give memory to.
struct perfd_fault {
  struct perfd_page page;
  __u64 mm;
  __u32 copies;  // a page that is mapped already
  __u32 may_be_huge;
};

// What the thread's latest sampled fault led to. It is sent at the thread's next fault, before
// another page can take that one's place.
struct perfd_mapped {
  __u32 type;
  __u32 pid;
  __u64 address;
  __u64 mapping;
};

// Where a page is now. The daemon fills in the first two fields.
struct perfd_page_query {
  struct perfd_page page;
  __u64 physical;  // where it was last seen, or 0
  __u64 mapping;   // at its address
  // Only if that is another page: the address that its index has now, and the mapping there. The
  // address is 0 if its area is gone, and its own if that is not known.
  __u64 new_address;
  __u64 new_mapping;
};

enum perfd_query_result { PERFD_PAGES_FOUND, PERFD_PAGES_LOCKED, PERFD_PAGES_GONE };
