// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Tells the daemon where sampled pages are now. It takes no lock, so it never waits for a target
// or holds one up. The daemon believes a new address only if the same physical page is there.
#pragma once

#include "bpf/moved_pages.h"

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, PERFD_PAGE_QUERIES);
  __type(key, __u32);
  __type(value, struct perfd_page_query);
} page_queries SEC(".maps");

struct page_search {
  struct mm_struct* mm;
  __u64 table;
};

static long answer_query(__u32 index, struct page_search* search) {
  __u32 key = index;
  struct perfd_page_query* query = bpf_map_lookup_elem(&page_queries, &key);
  if (!query) return 1;
  query->new_address = query->page.address;
  query->new_mapping = query->mapping = translate(search->table, direct_map, query->page.address);
  if (!query->physical || (query->mapping & -PAGE_SIZE) == query->physical) return 0;
  query->new_address = present_address(search->mm, &query->page);
  query->new_mapping = translate(search->table, direct_map, query->new_address);
  return 0;
}

static __always_inline __u32 state_of(struct mm_struct* mm, __u64 start_stack) {
  if (BPF_CORE_READ(mm, mm_users.counter) <= 0 || BPF_CORE_READ(mm, start_stack) != start_stack) {
    return PERFD_PAGES_GONE;
  }
  return is_locked(mm) ? PERFD_PAGES_LOCKED : PERFD_PAGES_FOUND;
}

// The daemon calls it with an address space, its perfd_header.start_stack, and a count of queries.
SEC("raw_tp")
int find_pages(__u64* ctx) {
  struct mm_struct* mm = (void*)ctx[0];
  __u32 state = state_of(mm, ctx[1]);
  if (state != PERFD_PAGES_FOUND) return state;
  struct page_search search = {mm, (__u64)BPF_CORE_READ(mm, pgd)};
  bpf_loop(ctx[2], answer_query, &search, 0);
  return state_of(mm, ctx[1]);
}
