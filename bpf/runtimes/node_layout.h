// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the walker of V8 and the daemon share.
#pragma once

#include <linux/types.h>

// Offsets of fields. A pointer to an object is its address plus one.
struct perfd_node_layout {
  __u16 function_shared, shared_script, shared_number;
};

enum {
  PERFD_V8_SCRIPT_NUMBER = 64,
  // Below a frame pointer.
  PERFD_V8_CONTEXT_OR_TYPE = 8,  // a frame that is not a function's has twice its type
  PERFD_V8_FUNCTION = 16,
  PERFD_V8_EXIT_STACK_POINTER = 16,  // in a frame that calls C++
  PERFD_V8_BYTECODE = 32,
  PERFD_V8_BYTECODE_OFFSET = 40,
  PERFD_V8_FRAME_TYPES = 40,
  PERFD_V8_ENTRY_FRAME = 1,
  PERFD_V8_CONSTRUCT_ENTRY_FRAME = 2,
  PERFD_V8_WASM_FRAME = 4,
};
