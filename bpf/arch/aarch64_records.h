// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the probes and the daemon share about arm64.
#pragma once

enum {
  PERFD_REGISTERS = 33,  // in DWARF's order: x0 to x30, sp, pc
  PERFD_FIRST_ARGUMENT = 0,
  PERFD_SECOND_ARGUMENT = 1,
  PERFD_THIRD_ARGUMENT = 2,
  PERFD_SYSTEM_CALLS = 512,
  // Places in a thread's descriptor.
  PERFD_GLIBC_ROBUST_LIST = 0xe0,
  PERFD_GLIBC_KEYS = 0x110,
  PERFD_MUSL_KEYS_POINTER = 0x70,
  // Below the frame pointer of a frame of V8's that C++ called: the nearest that called C++, or 0.
  PERFD_V8_OUTER_EXIT = 24,
};
