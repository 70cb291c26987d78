// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Finds a page after mremap, in the kernel's reverse map. It takes no lock, so what it follows may
// have been freed meanwhile.
#pragma once

#include "bpf/other_memory.h"

#define MOST_AREAS 16  // of one anon_vma: a split area's pieces, and forked children's copies

// Goes through an anon_vma's tree, breadth first.
struct area_search {
  struct mm_struct* mm;
  __u64 index;
  __u64 address;  // the result
  __u64 reached;
  __u64 nodes[2 * MOST_AREAS];
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct area_search);
} area_searches SEC(".maps");

static __always_inline void reach_area(struct area_search* search, struct rb_node* node) {
  if (node) search->nodes[search->reached++ % (2 * MOST_AREAS)] = (__u64)node;
}

static long try_area(__u32 step, struct area_search** context) {
  struct area_search* search = *context;
  if (step >= search->reached) {
    search->address = 0;
    return 1;
  }
  struct rb_node* node = (void*)search->nodes[step % MOST_AREAS];
  struct anon_vma_chain* link = (void*)node - bpf_core_field_offset(struct anon_vma_chain, rb);
  struct vm_area_struct* vma = BPF_CORE_READ(link, vma);
  __u64 start = BPF_CORE_READ(vma, vm_start);
  __u64 pages_in = search->index - BPF_CORE_READ(vma, vm_pgoff);
  if (BPF_CORE_READ(vma, vm_mm) == search->mm &&
      pages_in < (BPF_CORE_READ(vma, vm_end) - start) / PAGE_SIZE) {
    search->address = start + pages_in * PAGE_SIZE;
    return 1;
  }
  reach_area(search, BPF_CORE_READ(node, rb_left));
  reach_area(search, BPF_CORE_READ(node, rb_right));
  return 0;
}

// 0 if its area is gone, and its old address if that is not known.
static __noinline __u64 present_address(struct mm_struct* mm, const struct perfd_page* page) {
  __u32 key = 0;
  struct area_search* search = bpf_map_lookup_elem(&area_searches, &key);
  struct anon_vma* areas = (void*)page->anon_vma;
  if (!search || !areas || !bpf_core_field_exists(areas->rb_root)) return page->address;
  search->mm = mm;
  search->index = page->index;
  search->address = page->address;
  search->reached = 0;
  reach_area(search, BPF_CORE_READ(areas, rb_root.rb_root.rb_node));
  bpf_loop(MOST_AREAS, try_area, &search, 0);
  return search->address;
}
