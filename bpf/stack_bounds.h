// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Finds which memory holds a thread's callers: the stack that it runs on, and perhaps one other.
#pragma once

#include "bpf/scratch.h"

#define CHUNK_BYTES 512                 // copies start and end at multiples of this
#define DEEP_STACK_BYTES (64 << 20)     // a top further off than this is another stack's
#define UNKNOWN_STACK_BYTES (64 << 10)  // what is copied of a fiber's stack, at most
#define LEFT_STACK_BYTES (32 << 10)     // and of the stack that the thread left for it

// Offsets in the Go runtime's goroutine (g) and thread (m).
#define GO_G_M 48      // followed by its saved stack pointer and program counter
#define GO_M_CURG 184  // since Go 1.25; before that, the next word
#define GO_G_LINK 88   // its saved link register; likewise

// Offsets in OCaml 5's Caml_state, and in the header of a fiber, which lies below its stack.
#define OCAML_FIBER 40
#define OCAML_C_STACK 64
#define OCAML_FIBER_TOP 16
#define OCAML_THREAD_LOCALS 16    // Caml_state's address is among the program's last words of these
#define OCAML_UNSAVED_BYTES 2048  // a call that cannot allocate does not save its stack pointer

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

// The top of the stack that the thread was given.
static __always_inline __u64 own_top(struct scratch* scratch, struct task_struct* task) {
  const struct perfd_header* header = &scratch->record.header;
  __u64 top = thread_pointer(task);
  barrier_var(top);  // the verifier refuses one load that serves both kinds of pointer
  return header->pid == header->tid ? header->start_stack : top;
}

static __always_inline void set_range(struct perfd_range* range, __u64 from, __u64 to) {
  range->address = from & -CHUNK_BYTES;
  range->bytes = ((to + CHUNK_BYTES - 1) & -CHUNK_BYTES) - range->address;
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
  range->fiber = own_top(scratch, task) - sp > limit;
  if (sp - task->sas_ss_sp < task->sas_ss_size) {
    distance = task->sas_ss_sp + task->sas_ss_size - sp;
    range->fiber = false;
  } else if (distance > limit) {
    __u64 top = goroutine_top(GOROUTINE(&scratch->user), sp, other);
    __u64 g = 0;
    if (!top && !read_user(&g, sizeof(g), goroutine_slot(task), other))
      top = goroutine_top(g, sp, other);
    if (top) distance = top - sp;
    range->fiber = !top;
  }

  __u64 end = sp + distance + sizeof(__u64);
  if (distance > limit) {
    if (distance > DEEP_STACK_BYTES) limit = min(limit, UNKNOWN_STACK_BYTES);
    struct user_walk walk = {scratch, other, sp & -PAGE_SIZE};
    scratch->found_address = sp;
    bpf_loop(limit / PAGE_SIZE + 1, probe_page, &walk, 0);
    range->capped = scratch->found_address > sp + limit;
    if (range->capped && own_top(scratch, task) - sp <= DEEP_STACK_BYTES) range->fiber = false;
    end = min(scratch->found_address, sp + limit);
  }
  set_range(range, sp - RED_ZONE_BYTES, end);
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

// A goroutine names its thread, whose first field is the goroutine of its system stack.
static __always_inline bool is_goroutine(struct scratch* scratch, __u64 g,
                                         struct task_struct* other) {
  __u64* word = &scratch->found_address;
  if (read_user(word, sizeof(*word), g + GO_G_M, other)) return false;
  __u64 m = *word;
  read_user(word, sizeof(*word), m, other);
  return !read_user(word, sizeof(*word), *word + GO_G_M, other) && *word == m;
}

// Go runs C, the vDSO and its own runtime on the thread's system stack. The callers are on the
// stack of the thread's current goroutine.
static __noinline void bound_goroutine(struct scratch* scratch, struct task_struct* task,
                                       struct task_struct* other, __u32 limit_bytes) {
  __u64 g = 0;
  __u64 m = 0;
  __u64 current[2];
  __u64 sp = STACK_POINTER(&scratch->user);
  if (!GO_ALWAYS_FILLS_SLOT && is_goroutine(scratch, GOROUTINE(&scratch->user), other)) {
    g = GOROUTINE(&scratch->user);
  } else if (read_user(&g, sizeof(g), goroutine_slot(task), other) || g < PAGE_SIZE) {
    return;
  }
  if (read_user(&m, sizeof(m), g + GO_G_M, other) || m < PAGE_SIZE) return;
  if (read_user(current, sizeof(current), m + GO_M_CURG, other)) return;
  __u64 saved[3] = {};  // its m, its stack pointer and its program counter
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
  struct perfd_range* range = &scratch->record.other_stack;
  range->capped = top - from > limit_bytes;
  set_range(range, from - sizeof(__u64), from + min(top - from, limit_bytes));
  if (goroutine == g) return;
  scratch->record.goroutine_sp = from;
  scratch->record.goroutine_pc = saved[2];
  read_user(&scratch->record.goroutine_link, sizeof(__u64),
            goroutine + GO_G_LINK + (goroutine == current[1] ? 8 : 0), other);
}

static long probe_page_below(__u32 page, struct user_walk* walk) {
  char byte;
  __u64 address = walk->address - (__u64)page * PAGE_SIZE;
  if (read_user(&byte, 1, address, walk->other)) return 1;
  walk->scratch->found_address = address;
  return 0;
}

// A fiber's unwind tables may lead back to the thread's own stack. Where the thread left that is
// not known, so the copy is of the pages that have been used.
static __noinline void bound_own_stack(struct scratch* scratch, struct task_struct* task,
                                       struct task_struct* other, __u32 limit_bytes) {
  __u64 top = own_top(scratch, task);
  struct user_walk walk = {scratch, other, top & -PAGE_SIZE};
  scratch->found_address = 0;
  bpf_loop(min(limit_bytes, LEFT_STACK_BYTES) / PAGE_SIZE, probe_page_below, &walk, 0);
  if (!scratch->found_address) return;
  set_range(&scratch->record.other_stack, scratch->found_address, top + sizeof(__u64));
}

static long probe_ocaml_state(__u32 word, struct user_walk* walk) {
  struct perfd_stack* record = &walk->scratch->record;
  __u64* found = &walk->scratch->found_address;
  if (read_user(found, sizeof(*found), walk->address - 8 * (__u64)word, walk->other)) return 1;
  __u64 state = *found;
  if (state < PAGE_SIZE || read_user(found, sizeof(*found), state + OCAML_C_STACK, walk->other))
    return 0;
  if (*found - record->stack.address >= record->stack.bytes) return 0;
  read_user(found, sizeof(*found), state + OCAML_FIBER, walk->other);
  __u64 fiber = *found;
  read_user(found, sizeof(*found), fiber, walk->other);
  __u64 sp = *found;
  read_user(found, sizeof(*found), fiber + OCAML_FIBER_TOP, walk->other);
  __u64 top = *found;
  if (sp <= fiber || sp > top || top - fiber > 16 * DEEP_STACK_BYTES) return 0;
  __u64 from = sp - min(sp - fiber, OCAML_UNSAVED_BYTES);
  record->other_stack.capped = top - from > walk->wanted;
  set_range(&record->other_stack, from, from + min(top - from, walk->wanted));
  return 1;
}

// OCaml 5 runs C, its collector included, on the thread's own stack. The callers are on a fiber.
static __noinline void bound_ocaml_fiber(struct scratch* scratch, struct task_struct* task,
                                         struct task_struct* other, __u32 limit_bytes) {
  struct user_walk walk = {scratch, other, last_thread_local(task), limit_bytes};
  bpf_loop(OCAML_THREAD_LOCALS, probe_ocaml_state, &walk, 0);
}

static __noinline void bound_stacks(struct scratch* scratch, struct task_struct* task,
                                    struct task_struct* other, __u32 limit_bytes) {
  struct perfd_stack* record = &scratch->record;
  if (!(record->header.flags & PERFD_USER_STACK)) return;
  record->stack = (struct perfd_range){STACK_POINTER(&scratch->user), limit_bytes};
  bound_stack(&record->stack, scratch, task, other);

  __u64 base = task->sas_ss_sp;
  if (STACK_POINTER(&scratch->user) - base >= task->sas_ss_size) {
    // Every thread of Go's and OCaml's has a signal stack, and most others are spared the search.
    if (base) bound_goroutine(scratch, task, other, limit_bytes);
    if (record->other_stack.bytes) return;
    if (record->stack.fiber) {
      bound_own_stack(scratch, task, other, limit_bytes);
    } else if (base) {
      bound_ocaml_fiber(scratch, task, other, limit_bytes);
    }
    return;
  }
  struct user_walk walk = {scratch, other, (base + task->sas_ss_size - UC_STACK_POINTER) & -16,
                           base};
  scratch->found_address = 0;
  bpf_loop(SIGNAL_FRAME_BYTES / 16, probe_signal_frame, &walk, 0);
  if (!scratch->found_address) return;
  record->other_stack = (struct perfd_range){scratch->found_address, limit_bytes};
  bound_stack(&record->other_stack, scratch, task, other);
}
