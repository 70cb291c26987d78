// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Copies a thread's registers and live stack straight into the ring, for the daemon to unwind.
#pragma once

#include "bpf/scratch.h"

#define CHUNK_BYTES 512                 // copies start and end at multiples of this
#define DEEP_STACK_BYTES (64 << 20)     // a top further off than this is another stack's
#define UNKNOWN_STACK_BYTES (64 << 10)  // what is copied of a coroutine's stack, at most

// How full, in eighths, each kind of stack may make the ring. Long waits are the last to be lost.
#define WAKER_EIGHTHS 5
#define SAMPLE_EIGHTHS 6
#define LONG_WAIT_EIGHTHS 7

// Offsets in the Go runtime's goroutine (g) and thread (m).
#define GO_G_M 48      // followed by its saved stack pointer
#define GO_M_CURG 184  // since Go 1.25; before that, the next word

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
  record->system_call = SYSTEM_CALL(user);
  if (!record->header.start_stack) return;  // inside exec
  record->header.flags |= PERFD_USER_STACK;
  copy_in_dwarf_order(record->registers, user);
}

struct user_walk {
  struct scratch* scratch;
  struct task_struct* other;
  __u64 address;
  __u64 wanted;
};

static long probe_page(__u32 page, struct user_walk* walk) {
  char byte;
  __u64 address = walk->address + (__u64)page * PAGE_SIZE;
  if (read_user(&byte, 1, address, walk->other)) return 1;
  walk->scratch->found_address = address + PAGE_SIZE;
  return 0;
}

// A goroutine's descriptor starts with the bounds of its stack.
static __always_inline __u64 goroutine_top(__u64 g, __u64 sp, struct task_struct* other) {
  __u64 bounds[2];
  if (read_user(bounds, sizeof(bounds), g, other) || sp < bounds[0] || sp >= bounds[1]) return 0;
  return bounds[1] - bounds[0] <= DEEP_STACK_BYTES ? bounds[1] : 0;
}

// Widens range->address, a stack pointer, to its live stack of at most range->bytes.
static __noinline void bound_stack(struct perfd_range* range, struct scratch* scratch,
                                   struct task_struct* task, struct task_struct* other) {
  __u64 sp = range->address;
  __u64 limit = range->bytes;
  // The main thread's stack ends at start_stack, and another's at its thread-local storage.
  // Either thread can be on either, after a fork. A distance below sp wraps, and loses.
  __u64 main_distance = scratch->record.header.start_stack - sp;
  __u64 distance = min(main_distance, thread_pointer(task) - sp);
  if (sp - task->sas_ss_sp < task->sas_ss_size) {
    distance = task->sas_ss_sp + task->sas_ss_size - sp;
  } else if (distance > limit) {
    __u64 top = goroutine_top(GOROUTINE(&scratch->user), sp, other);
    __u64 g = 0;
    if (!top && !read_user(&g, sizeof(g), goroutine_slot(task), other))
      top = goroutine_top(g, sp, other);
    if (top) distance = top - sp;
  }

  __u64 end = sp + distance + sizeof(__u64);
  if (distance > limit) {
    if (distance > DEEP_STACK_BYTES) limit = min(limit, UNKNOWN_STACK_BYTES);
    struct user_walk walk = {scratch, other, sp & -PAGE_SIZE};
    scratch->found_address = sp;
    bpf_loop(limit / PAGE_SIZE + 1, probe_page, &walk, 0);
    range->capped = scratch->found_address > sp + limit;
    end = min(scratch->found_address, sp + limit);
  }
  range->address = (sp - RED_ZONE_BYTES) & -CHUNK_BYTES;
  range->bytes = ((end + CHUNK_BYTES - 1) & -CHUNK_BYTES) - range->address;
}

// The kernel's ucontext is near the top of a signal stack, and describes that stack.
static long probe_signal_frame(__u32 step, struct user_walk* walk) {
  __u64 context = walk->address - (__u64)step * 16;
  __u64 base;
  if (read_user(&base, sizeof(base), context + UC_STACK, walk->other)) return 1;
  if (base != walk->wanted) return 0;
  read_user(&walk->scratch->found_address, sizeof(__u64), context + UC_STACK_POINTER, walk->other);
  return 1;
}

// Go runs C, the vDSO and its own runtime on the thread's system stack. The callers are on the
// stack of the thread's current goroutine.
static __noinline void bound_goroutine(struct scratch* scratch, struct task_struct* task,
                                       struct task_struct* other, __u32 limit_bytes) {
  __u64 g = 0;
  __u64 m = 0;
  __u64 current[2];
  __u64 sp = STACK_POINTER(&scratch->user);
  if (read_user(&g, sizeof(g), goroutine_slot(task), other) || g < PAGE_SIZE) return;
  if (read_user(&m, sizeof(m), g + GO_G_M, other) || m < PAGE_SIZE) return;
  if (read_user(current, sizeof(current), m + GO_M_CURG, other)) return;
  __u64 saved[2] = {};  // its m, and its stack pointer
  __u64 goroutine = current[1];
  if (goroutine) read_user(saved, sizeof(saved), goroutine + GO_G_M, other);
  if (saved[0] != m) {
    goroutine = current[0];
    if (!goroutine || read_user(saved, sizeof(saved), goroutine + GO_G_M, other)) return;
  }
  if (saved[0] != m || goroutine_top(goroutine, sp, other)) return;
  // A call to the vDSO saves nothing, so all of the goroutine's stack is copied.
  __u64 from = saved[1];
  if (goroutine == g) read_user(&from, sizeof(from), goroutine, other);
  __u64 top = goroutine_top(goroutine, from, other);
  if (!top) return;
  struct perfd_range* range = &scratch->record.interrupted_stack;
  range->capped = top - from > limit_bytes;
  range->address = from & -CHUNK_BYTES;
  range->bytes =
      (from % CHUNK_BYTES + min(top - from, limit_bytes) + CHUNK_BYTES - 1) & -CHUNK_BYTES;
  scratch->record.goroutine_sp = goroutine == g ? 0 : from;
}

static __noinline void bound_stacks(struct scratch* scratch, struct task_struct* task,
                                    struct task_struct* other, __u32 limit_bytes) {
  struct perfd_stack* record = &scratch->record;
  if (!(record->header.flags & PERFD_USER_STACK)) return;
  record->stack = (struct perfd_range){STACK_POINTER(&scratch->user), limit_bytes};
  bound_stack(&record->stack, scratch, task, other);

  __u64 base = task->sas_ss_sp;
  if (STACK_POINTER(&scratch->user) - base >= task->sas_ss_size) {
    // Every thread of Go's has a signal stack, and most others are spared the search.
    if (base) bound_goroutine(scratch, task, other, limit_bytes);
    return;
  }
  struct user_walk walk = {scratch, other, (base + task->sas_ss_size - UC_STACK_POINTER) & -16,
                           base};
  scratch->found_address = 0;
  bpf_loop(SIGNAL_FRAME_BYTES / 16, probe_signal_frame, &walk, 0);
  if (!scratch->found_address) return;
  record->interrupted_stack = (struct perfd_range){scratch->found_address, limit_bytes};
  bound_stack(&record->interrupted_stack, scratch, task, other);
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
  __u64 bytes = head_bytes + record->stack.bytes + record->interrupted_stack.bytes;
  __u64 used = ring_used();
  if (used + bytes > (__u64)config.ring_bytes / 8 * eighths) {
    struct perfd_meter* meter = this_meter();
    if (meter) meter->lost_stacks++;
    record->header.flags |= PERFD_STACK_LOST;
    // The last sixteenth is kept for ledgers.
    if (used < config.ring_bytes / 16 * 15) send(record, sizeof(*record));
    return false;
  }

  struct bpf_dynptr out;
  if (bpf_ringbuf_reserve_dynptr(&ring, bytes, 0, &out) == 0) {
    __u64 switches = other ? other->nvcsw + other->nivcsw : 0;
    bpf_dynptr_write(&out, 0, scratch, sizeof(*record) + kernel_bytes, 0);
    bpf_dynptr_write(&out, sizeof(*record) + kernel_bytes, scratch->text, text_bytes, 0);
    bpf_dynptr_write(&out, head_bytes - script_bytes, scratch->script.frames, script_bytes, 0);
    struct stack_copy copy = {&out, scratch, other, .offset_of_end = head_bytes};
    copy_range(&copy, &record->stack);
    copy_range(&copy, &record->interrupted_stack);
    if (other && met_swapped_page) {
      record->header.flags |= PERFD_SWAPPED_OUT;
      bpf_dynptr_write(&out, 0, record, sizeof(record->header), 0);
    }
    if (!other || (!on_cpu(other) && switches == other->nvcsw + other->nivcsw)) {
      bool urgent = record->header.flags & PERFD_URGENT;
      bpf_ringbuf_submit_dynptr(&out, urgent ? BPF_RB_FORCE_WAKEUP : wakeup_flag(used, bytes));
      return true;
    }
  }
  bpf_ringbuf_discard_dynptr(&out, BPF_RB_NO_WAKEUP);
  return false;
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
