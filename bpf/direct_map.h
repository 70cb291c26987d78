// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Finds where the kernel's direct map of all memory starts. It includes nothing, so that a test can
// run it on made-up memory.
#pragma once

#define MOST_DIRECT_MAP_TRIES (64 << 10)

// The daemon, which maps the probes' globals, puts in it the address that it has there.
volatile __u64 landmark = 0;  // NOLINT(misc-definitions-in-headers): one file includes this

struct direct_map_search {
  __u64 table;
  __u64 found;
};

// A wrong start takes other memory for page tables, and there any small number can pass for an
// entry. So it proves nothing that an address translates: the landmark must be at the result.
static long try_direct_map(__u32 step, struct direct_map_search* search) {
  assume_paging(step % PAGING_KINDS);
  __u64 start =
      (search->table & -DIRECT_MAP_ALIGNMENT) - step / PAGING_KINDS * DIRECT_MAP_ALIGNMENT;
  __u64 address = landmark;
  __u64 page = translate(search->table, start, address);
  if (!(page & PERFD_MAPS_RESIDENT)) return 0;
  __u64 word;
  bpf_probe_read_kernel(&word, sizeof(word),
                        (void*)(start + (page & -PAGE_SIZE) + address % PAGE_SIZE));
  if (word != address) return 0;
  search->found = start;
  return 1;
}

// Goes down from the daemon's top page table, which lies in the direct map. 0 if it is not found.
static __always_inline __u64 search_for_direct_map(__u64 table) {
  struct direct_map_search search = {table, 0};
  bpf_loop(MOST_DIRECT_MAP_TRIES * PAGING_KINDS, try_direct_map, &search, 0);
  return search.found;
}
