// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Copies a thread's registers and live stack straight into the ring, for the daemon to unwind.
#pragma once

#include "bpf/stack_bounds.h"

// How full, in eighths, each kind of stack may make the ring. Long waits are the last to be lost.
#define WAKER_EIGHTHS 5
#define SAMPLE_EIGHTHS 6
#define LONG_WAIT_EIGHTHS 7

static __noinline void read_registers(struct scratch* scratch, struct task_struct* task,
                                      const struct thread* thread) {
  struct perfd_stack* record = &scratch->record;
  struct user_registers* user = &scratch->user;
  if (!thread->mm || (task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING))) return;
  bpf_probe_read_kernel(user, sizeof(*user), (void*)bpf_task_pt_regs(task));
  if (!is_64_bit(user)) {
    record->header.flags |= PERFD_32_BIT;
    return;
  }
  if (!INSTRUCTION_POINTER(user)) return;  // a kernel worker within a user process
  INSTRUCTION_POINTER(user) = original_address(task, INSTRUCTION_POINTER(user));
  record->system_call = system_call_of(task);
  if (!record->header.start_stack) return;  // inside exec
  record->header.flags |= PERFD_USER_STACK;
  copy_in_dwarf_order(record->registers, user);
}

struct stack_copy {
  struct bpf_dynptr* out;
  struct scratch* scratch;  // found_address is the next byte to copy
  struct task_struct* other;
  __u64 end;
  __u64 offset_of_end;
};

// Never more than a page at once: one page that is not resident fails a whole read.
static long copy_piece(__u32 step, struct stack_copy* copy) {
  __u64 address = copy->scratch->found_address;
  if (address >= copy->end) return 1;
  __u32 offset = copy->offset_of_end - (copy->end - address);
  if (address % PAGE_SIZE == 0 && copy->end - address >= PAGE_SIZE) {
    void* to = bpf_dynptr_data(copy->out, offset, PAGE_SIZE);
    if (!to) return 1;
    read_user(to, PAGE_SIZE, address, copy->other);
    copy->scratch->found_address += PAGE_SIZE;
  } else {
    void* to = bpf_dynptr_data(copy->out, offset, CHUNK_BYTES);
    if (!to) return 1;
    read_user(to, CHUNK_BYTES, address, copy->other);
    copy->scratch->found_address += CHUNK_BYTES;
  }
  return 0;
}

static __always_inline void copy_range(struct stack_copy* copy, const struct perfd_range* range) {
  copy->scratch->found_address = range->address;
  copy->end = range->address + range->bytes;
  copy->offset_of_end += range->bytes;
  bpf_loop(range->bytes / CHUNK_BYTES, copy_piece, copy, 0);
}

// A ring that is not full refuses a non-maskable interrupt that has come while it was locked.
static __always_inline bool send_as_lost(struct perfd_stack* record, __u64 used, bool full) {
  struct perfd_meter* meter = this_meter();
  if (meter && !full && record->header.type == PERFD_EVENT) {
    meter->dropped_events++;
  } else if (meter) {
    meter->lost_stacks++;
  }
  record->header.flags |= PERFD_STACK_LOST;
  // The last sixteenth is kept for ledgers.
  if (used < config.ring_bytes / 16 * 15) send(record, sizeof(*record));
  return false;
}

// Sends the record if the ring stays within `eighths` full, and otherwise sends it bare, as lost.
// With `other`, the copy is dropped if that task runs meanwhile, and the result is false.
static __noinline bool send_stack(struct scratch* scratch, struct task_struct* other,
                                  __u32 eighths) {
  struct perfd_stack* record = &scratch->record;
  __u64 kernel_bytes = record->kernel_bytes;
  __u64 text_bytes = ((__u64)record->text_bytes + 7) & -8;
  if (kernel_bytes > sizeof(scratch->kernel) || text_bytes > PERFD_TEXT_BYTES) return false;
  __u64 script_bytes = record->script.frames * sizeof(struct perfd_script_frame);
  barrier_var(script_bytes);
  if (script_bytes > sizeof(scratch->script.frames)) return false;
  __u64 head_bytes = sizeof(*record) + kernel_bytes + text_bytes + script_bytes;
  __u64 bytes = head_bytes + record->stack.bytes + record->other_stack.bytes;
  __u64 used = ring_used();
  if (used + bytes > (__u64)config.ring_bytes / 8 * eighths)
    return send_as_lost(record, used, true);

  struct bpf_dynptr out;
  void* own = this_ring();
  if (!own || !reserve(own, bytes, &out)) return send_as_lost(record, used, false);
  __u64 switches = other ? other->nvcsw + other->nivcsw : 0;
  bpf_dynptr_write(&out, 0, scratch, sizeof(*record) + kernel_bytes, 0);
  bpf_dynptr_write(&out, sizeof(*record) + kernel_bytes, scratch->text, text_bytes, 0);
  bpf_dynptr_write(&out, head_bytes - script_bytes, scratch->script.frames, script_bytes, 0);
  struct stack_copy copy = {&out, scratch, other, .offset_of_end = head_bytes};
  copy_range(&copy, &record->stack);
  copy_range(&copy, &record->other_stack);
  if (other && met_swapped_page) {
    record->header.flags |= PERFD_SWAPPED_OUT;
    bpf_dynptr_write(&out, 0, record, sizeof(record->header), 0);
  }
  if (other && (on_cpu(other) || switches != other->nvcsw + other->nivcsw)) {
    bpf_ringbuf_discard_dynptr(&out, BPF_RB_NO_WAKEUP);
    return false;
  }
  bool urgent = record->header.flags & PERFD_URGENT;
  bpf_ringbuf_submit_dynptr(&out, urgent ? BPF_RB_FORCE_WAKEUP : wakeup_flag(used, bytes));
  return true;
}

static __always_inline void note_kernel_stack(struct scratch* scratch, long bytes) {
  scratch->record.kernel_bytes = max(bytes, 0);
}

// Fills in who the thread is and where its stacks are.
static __always_inline void describe_thread(struct scratch* scratch, struct task_struct* task,
                                            const struct thread* thread, struct task_struct* other,
                                            __u32 limit_bytes) {
  fill_header(&scratch->record.header, task, thread);
  read_registers(scratch, task, thread);
  if (scratch->record.header.flags & PERFD_MEMORY_LOCKED) {
    scratch->record.header.flags &= ~PERFD_USER_STACK;
  }
  bound_stacks(scratch, task, other, limit_bytes);
  if (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait)) scratch->record.header.flags |= PERFD_IO_WAIT;
}
