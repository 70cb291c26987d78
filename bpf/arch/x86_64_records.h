// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the probes and the daemon share about x86-64. Only bpf/script_records.h includes it.
#pragma once

enum {
  // In DWARF's order: rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip.
  PERFD_REGISTERS = 17,
  PERFD_FIRST_ARGUMENT = 5,  // of a system call: its place among those
  PERFD_SECOND_ARGUMENT = 4,
  PERFD_THIRD_ARGUMENT = 1,
  PERFD_SYSTEM_CALLS = 512,
  // Where a thread's descriptor keeps its pthread keys' values, or a pointer to them.
  PERFD_GLIBC_KEYS = 0x310,
  PERFD_MUSL_KEYS_POINTER = 0x80,
  // Below the frame pointer of a frame of V8's that C++ called: the nearest that called C++, or 0.
  PERFD_V8_OUTER_EXIT = 64,
};
