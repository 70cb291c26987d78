// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Samples the writes that make memory resident. docs/memory.md explains the method.
#pragma once

#include "bpf/moved_pages.h"
#include "bpf/sample.h"
#include "bpf/spans.h"

#define VM_SHARED 0x8
#define VM_HUGETLB 0x400000
#define VM_HUGEPAGE 0x20000000
#define VM_NOHUGEPAGE 0x40000000
#define TMPFS_MAGIC 0x01021994

// What a fault's area of memory says of it.
struct faulted_area {
  struct perfd_fault* fault;
  bool is_of_file;
  bool is_not_own;  // it stays a file's, or is not counted as resident
};

static __always_inline bool takes_huge_page(struct vm_area_struct* vma, __u64 address) {
  __u64 region = address & -PERFD_HUGE_PAGE_BYTES;
  __u64 flags = vma->vm_flags;
  return (config.huge_pages == PERFD_HUGE_ALWAYS || (flags & VM_HUGEPAGE)) &&
         !(flags & VM_NOHUGEPAGE) && !vma->vm_file && region >= vma->vm_start &&
         region + PERFD_HUGE_PAGE_BYTES <= vma->vm_end;
}

static long read_area(struct task_struct* task, struct vm_area_struct* vma,
                      struct faulted_area* area) {
  struct perfd_page* page = &area->fault->page;
  page->anon_vma = (__u64)BPF_CORE_READ(vma, anon_vma);
  page->index = vma->vm_pgoff + (page->address - vma->vm_start) / PAGE_SIZE;
  area->fault->may_be_huge = takes_huge_page(vma, page->address);
  area->is_of_file = vma->vm_file;
  area->is_not_own = (vma->vm_flags & VM_HUGETLB) ||
                     ((vma->vm_flags & VM_SHARED) &&
                      BPF_CORE_READ(vma, vm_file, f_inode, i_sb, s_magic) != TMPFS_MAGIC);
  return 0;
}

// A huge page that has moved may be mapped as small ones, and is then known by where it lies.
static __always_inline __u64 mapping_after_move(struct task_struct* task,
                                                const struct perfd_page* page) {
  __u64 mapping = translate(page_table_of(task), direct_map, present_address(task->mm, page));
  bool lies_as_huge = (mapping ^ page->address) % PERFD_HUGE_PAGE_BYTES < PAGE_SIZE;
  return mapping | (lies_as_huge ? PERFD_MAPS_HUGE : 0);
}

static __noinline void send_mapped(struct thread* thread, struct task_struct* task) {
  struct perfd_page* page = &thread->sampled_page;
  struct perfd_mapped mapped = {PERFD_MAPPED, thread->pid, page->address,
                                translate(page_table_of(task), direct_map, page->address)};
  if (!(mapped.mapping & PERFD_MAPS_RESIDENT)) mapped.mapping = mapping_after_move(task, page);
  page->address = 0;
  if (ring_used() < config.ring_bytes / 8 * SAMPLE_EIGHTHS) send(&mapped, sizeof(mapped));
}

// Null if the fault brings in no memory, or none that is sampled.
static __noinline struct scratch* describe_fault(struct thread* thread, struct task_struct* task,
                                                 __u64 address, __u64 mapping, bool drawn) {
  bool has_room = (mapping & PERFD_MAPS_NO_TABLE) && config.huge_pages != PERFD_HUGE_NEVER;
  if ((!drawn && !has_room) || (mapping & PERFD_MAPS_SWAPPED_OUT)) return NULL;
  struct scratch* scratch = new_record(PERFD_FAULT, bpf_ktime_get_ns());
  if (!scratch) return NULL;
  struct perfd_fault* fault = &scratch->record.fault;
  fault->page.address = address;
  fault->mm = thread->mm;
  // The look-up fails while another thread changes the mappings.
  fault->may_be_huge = config.huge_pages == PERFD_HUGE_ALWAYS;
  struct faulted_area area = {fault};
  bpf_find_vma(task, address, read_area, &area, 0);
  fault->may_be_huge &= has_room;
  if (area.is_not_own || (!drawn && !fault->may_be_huge)) return NULL;
  // After a fork both sides fault on what they share. It is new memory only to the child.
  fault->copies = (mapping & (PERFD_MAPS_RESIDENT | PERFD_MAPS_ZEROS)) == PERFD_MAPS_RESIDENT &&
                  !area.is_of_file;
  if (fault->copies && !(task->group_leader->flags & PF_FORKNOEXEC)) return NULL;
  thread->sampled_page = fault->page;
  return scratch;
}

// On the tracepoints page_fault_user and page_fault_kernel, which come before the kernel acts.
// Clearing a page empties the nearest cache, so most runs must read next to nothing. For that each
// CPU knows one region of one process where a page that is not drawn calls for nothing.
SEC("raw_tp")
int on_fault(__u64* ctx) {
  struct perfd_meter* meter = this_meter();
  if (!meter) return 0;
  meter->faults++;
  if (!is_write_to_user_memory(ctx[0], ctx[2])) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  __u64 mm = (__u64)BPF_CORE_READ(task, mm);
  __u64 address = ctx[0] & -PAGE_SIZE;
  __u64 region = mm ^ (address / PERFD_HUGE_PAGE_BYTES << 32);
  bool drawn = perfd_page_draw(mm, address) < config.page_threshold;
  if ((!drawn && region == meter->quiet_region) || task->pagefault_disabled) return 0;

  meter->quiet_region = region;
  struct thread* thread = live_thread(task);
  if (!thread || mm != thread->mm) return 0;
  if (thread->sampled_page.address) send_mapped(thread, task);
  __u64 mapping = translate(page_table_of(task), direct_map, address);
  if (drawn || (mapping & PERFD_MAPS_NO_TABLE)) meter->quiet_region = 0;
  struct scratch* scratch = describe_fault(thread, task, address, mapping, drawn);
  if (!scratch) return 0;
  if (outside_spans(task, scratch->record.header.time_ns)) {
    return send_unsampled(scratch, task, thread);
  }
  describe_thread(scratch, task, thread, NULL, config.max_stack_bytes);
  walk_and_send(ctx, PERFD_FAULT, &fault_walkers);
  return 0;
}
