// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// All that the probes know of x86-64. Another instruction set needs files with the same names in
// them. Only bpf/kernel.h includes this one, after the kernel's types.
#pragma once

#include "bpf/arch/x86_64_paging.h"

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
#define SYSTEM_CALL(user) ((user)->orig_ax)
#define FIRST_ARGUMENT(user) ((user)->di)
#define SECOND_ARGUMENT(user) ((user)->si)
#define FRAME_POINTER(user) ((user)->bp)
#define PHP_INSTRUCTION(user) ((user)->r15)  // while its interpreter runs
#define GOROUTINE(user) ((user)->r14)  // while Go code runs
// clang-format on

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

// The C library's descriptor of the thread. That of a thread it started lies just above its stack.
static __always_inline __u64 thread_pointer(struct task_struct* task) {
  return ((struct task_struct___x86*)task)->thread.fsbase;
}

// The last word of the program's own thread-local variables.
static __always_inline __u64 last_thread_local(struct task_struct* task) {
  return thread_pointer(task) - 8;
}

// Where Go keeps the address of the thread's goroutine, whatever code runs.
static __always_inline __u64 goroutine_slot(struct task_struct* task) {
  return last_thread_local(task);
}

// Calls. `sp` is the stack pointer at a function's first instruction.
static __always_inline __u64 return_address_at(__u64 sp) {
  __u64 address;
  bpf_probe_read_user(&address, sizeof(address), (void*)sp);
  return address;
}

static __always_inline __u64 stack_pointer_after_return(__u64 sp) { return sp + 8; }

static __always_inline bool has_breakpoint(__u64 address) {
  __u8 first_byte;
  bpf_probe_read_user(&first_byte, sizeof(first_byte), (void*)address);
  return first_byte == 0xcc;
}
