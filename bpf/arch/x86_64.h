// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// All that the probes know of x86-64. aarch64.h has the same names in it.
// Only bpf/kernel.h includes this one, after the kernel's types.
#pragma once

#define KERNEL_STACK_BYTES (16 << 10)
#define RED_ZONE_BYTES 128
#define LONGEST_INSTRUCTION 15
#define SYS_FUTEX 202

// Offsets in ucontext_t, and the most that a signal frame takes with the largest vector registers.
#define UC_STACK 16
#define UC_STACK_POINTER 160
#define SIGNAL_FRAME_BYTES (16 << 10)

// Part of the ABI, so it needs no relocation.
struct user_registers {
  __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
  __u64 orig_ax, ip, cs, flags, sp, ss;
};

// clang-format off
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct thread_struct { unsigned long fsbase; };
struct task_struct___x86 { struct thread_struct thread; };
#pragma clang attribute pop

// Registers. A function's first two arguments are where a system call's are.
#define INSTRUCTION_POINTER(user) ((user)->ip)
#define STACK_POINTER(user) ((user)->sp)
#define FIRST_ARGUMENT(user) ((user)->di)
#define SECOND_ARGUMENT(user) ((user)->si)
#define FRAME_POINTER(user) ((user)->bp)
#define PHP_INSTRUCTION(user) ((user)->r15)  // while its interpreter runs
#define GOROUTINE(user) ((user)->r14)  // while Go code runs
// clang-format on

// Negative outside one.
static __always_inline __s64 system_call_of(struct task_struct* task) {
  return ((struct user_registers*)bpf_task_pt_regs(task))->orig_ax;
}

static __always_inline bool in_user_mode(const struct user_registers* at) { return at->cs & 3; }
static __always_inline bool is_64_bit(const struct user_registers* at) {
  return (at->cs & 0xffff) == 0x33;
}

// From the arguments of the tracepoints page_fault_user and page_fault_kernel.
static __always_inline bool is_write_to_user_memory(__u64 address, __u64 error_code) {
  return (error_code & 2) && (__s64)address > 0;
}

static __always_inline void copy_in_dwarf_order(__u64* to, const struct user_registers* user) {
  const __u64 in_order[] = {user->ax,  user->dx,  user->cx,  user->bx,  user->si,  user->di,
                            user->bp,  user->sp,  user->r8,  user->r9,  user->r10, user->r11,
                            user->r12, user->r13, user->r14, user->r15, user->ip};
  __builtin_memcpy(to, in_order, sizeof(in_order));
}

// That of a thread which the C library started lies just above its stack.
static __always_inline __u64 thread_pointer(struct task_struct* task) {
  return ((struct task_struct___x86*)task)->thread.fsbase;
}

// What pthread_self gives.
static __always_inline __u64 thread_descriptor(struct task_struct* task) {
  return thread_pointer(task);
}

// Where the thread-local variables start, given that they take so many words.
#define THREAD_LOCALS(pointer, words) ((pointer)-8 * (words))

// The last word of the program's own thread-local variables.
static __always_inline __u64 last_thread_local(struct task_struct* task) {
  return thread_pointer(task) - 8;
}

// Where Go keeps the address of the thread's goroutine, whatever code runs.
#define GO_ALWAYS_FILLS_SLOT true
static __always_inline __u64 goroutine_slot(struct task_struct* task) {
  return last_thread_local(task);
}

// Calls. `sp` is the stack pointer at a function's first instruction.
static __always_inline __u64 return_address_at(__u64 sp) {
  __u64 address;
  bpf_probe_read_user(&address, sizeof(address), (void*)sp);
  return address;
}

#define RETURN_ADDRESS(user) return_address_at((user)->sp)  // at a function's first instruction
#define WITHOUT_SIGNATURE(return_address) (return_address)

// False if the call is known to be over.
static __always_inline bool may_still_return(__u64 sp, __u64 return_address) {
  return return_address_at(sp) == return_address;
}

static __always_inline __u64 stack_pointer_after_return(__u64 sp) { return sp + 8; }

static __always_inline bool has_breakpoint(__u64 address) {
  __u8 first_byte;
  bpf_probe_read_user(&first_byte, sizeof(first_byte), (void*)address);
  return first_byte == 0xcc;
}
