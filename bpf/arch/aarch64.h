// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// All that the probes know of arm64. x86_64.h has the same names in it, and says what they mean.
#pragma once

#include "bpf/arch/aarch64_records.h"

#define KERNEL_STACK_BYTES (config.page_shift == 16 ? 64 << 10 : 16 << 10)
#define RED_ZONE_BYTES 16  // the ABI has none, but Go keeps the frame pointer there
#define LONGEST_INSTRUCTION 4
#define SYS_FUTEX 98

#define UC_STACK 16
#define UC_STACK_POINTER 432
#define SIGNAL_FRAME_BYTES (16 << 10)

// Part of the ABI, so it needs no relocation.
struct user_registers {
  __u64 x[31], sp, pc, pstate;
};

// clang-format off
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct pt_regs { __s32 syscallno; };
struct thread_struct { struct { unsigned long tp_value; } uw; };
struct task_struct___arm64 { struct thread_struct thread; void* robust_list; };
#pragma clang attribute pop

#define INSTRUCTION_POINTER(user) ((user)->pc)
#define STACK_POINTER(user) ((user)->sp)
#define FIRST_ARGUMENT(user) ((user)->x[0])
#define SECOND_ARGUMENT(user) ((user)->x[1])
#define FRAME_POINTER(user) ((user)->x[29])
#define PHP_INSTRUCTION(user) ((user)->x[28])
#define GOROUTINE(user) ((user)->x[28])
// clang-format on

static __always_inline __s64 system_call_of(struct task_struct* task) {
  return ((struct pt_regs*)bpf_task_pt_regs(task))->syscallno;
}

static __always_inline bool in_user_mode(const struct user_registers* at) {
  return !(at->pstate & 0xf);
}
static __always_inline bool is_64_bit(const struct user_registers* at) {
  return !(at->pstate & 0x10);
}

// The kernel has no tracepoint for page faults, so the probe that asks this is never loaded.
static __always_inline bool is_write_to_user_memory(__u64 address, __u64 syndrome) {
  return (syndrome & 0x40) && (__s64)address > 0;
}

static __always_inline void copy_in_dwarf_order(__u64* to, const struct user_registers* user) {
  __builtin_memcpy(to, user, __builtin_offsetof(struct user_registers, pstate));
}

// A program sets the register itself, and the kernel copies it here at each switch. So a main
// thread has none until its first.
static __always_inline __u64 thread_pointer(struct task_struct* task) {
  return ((struct task_struct___arm64*)task)->thread.uw.tp_value;
}

// glibc's lies below the thread pointer, by a size that changes from release to release. But the
// kernel has the address of its list of robust mutexes.
static __always_inline __u64 thread_descriptor(struct task_struct* task) {
  return (__u64)BPF_CORE_READ((struct task_struct___arm64*)task, robust_list) -
         PERFD_GLIBC_ROBUST_LIST;
}

#define THREAD_LOCALS(pointer, words) ((pointer) + 16)

static __always_inline __u64 last_thread_local(struct task_struct* task) {
  return thread_pointer(task) + 16;
}

// Only a program that has C in it fills this.
#define GO_ALWAYS_FILLS_SLOT false
static __always_inline __u64 goroutine_slot(struct task_struct* task) {
  return last_thread_local(task);
}

#define RETURN_ADDRESS(user) ((user)->x[30])
#define WITHOUT_SIGNATURE(return_address) ((return_address) & ((1ULL << config.address_bits) - 1))

// Where a function has put its return address is not known.
static __always_inline bool may_still_return(__u64 sp, __u64 return_address) { return true; }

static __always_inline __u64 stack_pointer_after_return(__u64 sp) { return sp; }

static __always_inline bool has_breakpoint(__u64 address) {
  __u32 instruction;
  bpf_probe_read_user(&instruction, sizeof(instruction), (void*)address);
  return instruction == 0xd42000a0;  // brk #5
}
